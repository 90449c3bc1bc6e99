import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { EVERYTHING, everything, serveWithOAuth } from "../support/mcp";
import { serve } from "../support/samples";
import { callTool, callTools, connect, resultsOf, say, startTiller } from "../support/tiller";
import { createWorld, endProcess } from "../support/world";

const echo = ["mcp__every__echo", { message: "hi" }];
const statusOf = async (app) => (await app.request("mcp/list", { cwd: app.project })).items;

describe("MCP", () => {
  it("adds a server that the user names, and lists a mistake that hides another", async () => {
    await using app = await startTiller({
      settings: { mcpServers: { Broken: { args: "-y" } } },
      files: { ".mcp.json": '{ "mcpServers": { "a": ' },
    });
    await app.request("mcp/add", { name: "every", server: everything });
    for (const name of ["EVERY", "broken"])
      assert.equal((await app.refusal("mcp/add", { name, server: everything })).kind, "alreadyExists");
    assert.match((await app.refusal("mcp/add", { name: "none", server: {} })).message, /either a `command`/);
    const { items, problems } = await app.request("mcp/list", { cwd: app.project });
    assert.deepEqual(
      [items.map(({ name }) => name), problems.map(({ source }) => source)],
      [["every"], [`${app.home}/settings.json`, app.path(".mcp.json")]],
    );
  });

  it("asks before a tool of a stdio server, with its arguments, and saves a rule for that tool", async () => {
    await using app = await startTiller({
      settings: { mcpServers: { every: everything } },
      model: [callTools(echo, echo, ["mcp__every__get-sum", { a: 1, b: 2 }])],
    });
    const session = await app.openSession();
    await session.start("go");
    assert.deepEqual(JSON.parse((await app.answer("allow", { always: true })).arguments), { message: "hi" });
    // The three calls ask together, and the saved rule answers the second.
    await app.nextEvent("tool.finished");
    await app.nextEvent("tool.finished");
    assert.deepEqual(
      (await session.state()).approvals.map(({ toolName }) => toolName),
      ["mcp__every__get-sum"],
    );
    assert.deepEqual(
      app.events.filter(({ type }) => type === "tool.finished").map(({ output }) => output),
      ["Echo: hi", "Echo: hi"],
    );
    const [{ status, tools }] = await statusOf(app);
    assert.ok(status === "connected" && tools.includes("echo"));
  });

  it("passes on images and errors, gives a server no provider's key, and holds a deny rule on all of it", async () => {
    const settings = {
      mcpServers: { every: { ...everything, env: { GREETING: "${WORD:-none} ${env:WORD}" } }, other: everything },
      permissions: [{ toolName: "mcp__other", behavior: "deny" }],
    };
    await using app = await resultsOf(
      { settings, env: { WORD: "hello" } },
      ["mcp__every__get-tiny-image", {}],
      ["mcp__every__get-sum", { a: "x" }],
      ["mcp__every__get-env", {}],
      ["mcp__other__echo", { message: "hi" }],
    );
    assert.equal(app.model.requests[1].messages.flatMap(({ images = [] }) => images).length, 1);
    assert.deepEqual(
      app.events.filter(({ type }) => type === "tool.finished").map(({ status }) => status),
      ["ok", "error", "ok", "denied"],
    );
    assert.deepEqual([JSON.parse(app.results[2]).GREETING, /API_KEY/.test(app.results[2])], ["hello hello", false]);
  });

  it("works over streamable HTTP, also after the server has restarted", async () => {
    const free = await serve();
    free[Symbol.dispose]();
    let server;
    async function restart() {
      if (server) await endProcess(server, "SIGKILL");
      server = spawn(process.execPath, [EVERYTHING, "streamableHttp"], {
        env: { PORT: new URL(free.url).port },
        stdio: ["ignore", "ignore", "pipe"],
      });
      await once(server.stderr, "data");
      return callTools(echo);
    }
    await restart();
    await using _server = { [Symbol.asyncDispose]: () => endProcess(server, "SIGKILL") };
    await using app = await startTiller({
      settings: { mcpServers: { every: { type: "http", url: `${free.url}/mcp` } } },
      model: [callTools(echo), restart, say("Done.")],
    });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    assert.match(app.model.lastText(), /Echo: hi\n+Echo: hi$/);
  });

  it("gives servers with like names tools of different names", async () => {
    await using app = await startTiller({
      settings: { mcpServers: { "my db": everything, my_db: everything } },
      model: [say("Done.")],
    });
    await (await app.openSession()).run("go");
    assert.equal(app.model.requests[0].tools.filter((name) => name.startsWith("mcp__my_db__echo")).length, 2);
  });

  for (const file of [".mcp.json", ".cursor/mcp.json"]) {
    it(`takes ${file} as it is, once the folder is trusted`, async () => {
      await using app = await startTiller({
        files: { [file]: `\uFEFF${JSON.stringify({ mcpServers: { every: { type: "stdio", ...everything } } })}` },
        model: [say("One."), say("Two.")],
      });
      const { run } = await app.openSession();
      await run("first");
      assert.equal((await statusOf(app))[0].status, "untrusted");
      await app.cli("trust");
      await run("second");
      assert.deepEqual(
        app.model.requests.map(({ tools }) => tools.includes(echo[0])),
        [false, true],
      );
      assert.match((await app.cli("mcp", "list")).stdout, /^every: connected/);
    });
  }

  it("starts the session and shows the fault when a server is silent, noisy, missing or crashes", async () => {
    const mcpServers = {
      silent: { command: "sleep", args: ["600"], startupSeconds: 0.2 },
      every: { command: "sh", args: ["-c", `echo Starting up; exec "${process.execPath}" "${EVERYTHING}" stdio`] },
      missing: { command: "no-such-program" },
      crashes: { command: "sh", args: ["-c", "echo 'no database ![see](there)' >&2; exit 1"] },
    };
    await using app = await resultsOf({ settings: { mcpServers } }, echo);
    assert.deepEqual(app.results, ["Echo: hi"]);
    const notices = app.events.filter(({ type }) => type === "notice.added").map(({ text }) => text);
    assert.match(
      notices.join("\n"),
      /"silent": It has not answered.*\n.*"every".*Starting up\n.*"missing".*command was not found.*\n.*"crashes".*no database/,
    );
    await app.run("/mcp");
    const { text } = app.events.findLast(({ type }) => type === "command.finished");
    assert.ok(text.includes("no database \\!\\[see\\](there)"), text);
  });

  it("ends a server that is taken out of the settings", async () => {
    const args = ["-c", `echo $$ > pid; exec "${process.execPath}" "${EVERYTHING}" stdio`];
    await using app = await resultsOf({ settings: { mcpServers: { every: { command: "sh", args } } } }, echo);
    const pid = Number(app.readFile("pid"));
    app.writeFile(`${app.home}/settings.json`, "{}");
    assert.deepEqual(await statusOf(app), []);
    assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
  });

  it("lists the servers, commands and need for trust of every root", async () => {
    await using app = await startTiller({
      files: {
        "../api/.mcp.json": JSON.stringify({ mcpServers: { every: everything } }),
        "../api/.tiller/commands/ship.md": "Ship.",
      },
    });
    const workspace = { cwd: app.project, roots: [app.path("../api")] };
    assert.equal((await app.request("session/defaults", workspace)).needsTrust, true);
    assert.ok((await app.request("command/list", workspace)).items.some(({ name }) => name === "ship"));
    await app.request("folder/trust", { cwd: app.path("../api"), trusted: true });
    await app.request("mcp/restart", { ...workspace, name: "every" });
    assert.equal((await app.request("mcp/list", workspace)).items[0].status, "connected");
  });

  it("signs in from the command line", async () => {
    using vault = await serveWithOAuth();
    await using world = await createWorld({ settings: { mcpServers: { vault: { url: `${vault.url}/mcp` } } } });
    const login = world.spawn("mcp", "login", "vault");
    const exited = once(login, "exit");
    await fetch(/http\S+/.exec(String(await once(login.stdout, "data")))[0]);
    assert.equal((await exited)[0], 0);
    assert.match((await world.cli("mcp", "list")).stdout, /vault: connected/);
  });

  it("signs in with OAuth, and a later process renews the token by itself", async () => {
    using vault = await serveWithOAuth();
    await using app = await startTiller({
      settings: { mcpServers: { vault: { url: `${vault.url}/mcp` } } },
      model: [callTool("mcp__vault__whoami", {}), say("Done.")],
    });
    const which = { cwd: app.project, name: "vault" };
    await app.request("mcp/restart", which);
    assert.equal((await statusOf(app))[0].status, "needsLogin");

    const { url, redirectUrl } = await app.request("mcp/login", which);
    assert.equal((await fetch(`${redirectUrl}?code=other&state=other`)).status, 400);
    assert.match(await (await fetch(url)).text(), /signed in/);
    assert.equal((await statusOf(app))[0].status, "connected");

    vault.expireToken();
    await (await (await connect(app)).openSession({ permissionMode: "bypassPermissions" })).run("go");
    assert.equal(app.model.lastToolResult(), "token second");
  });
});
