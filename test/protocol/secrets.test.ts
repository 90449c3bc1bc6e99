import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { everything } from "../support/mcp";
import { callTool, say, startTiller } from "../support/tiller";

const KEY = "q7Zp2Lx9Vb4Nw8Rt5Ky3Hd6M";
const TOKEN = "blue-whale-song";
const ENV = `PORT=3000\r\nDEBUG=true\r\nPAYMENT_KEY=${KEY}\r\n`;
const BYPASS = { permissionMode: "bypassPermissions" } as const;

const bash = (command: string) => callTool("Bash", { command });
const read = (file_path: string) => callTool("Read", { file_path });
const maskIn = (request) => /\[secret PAYMENT_KEY \w{4}\]/.exec(JSON.stringify(request.messages))[0];
const resultsOf = (app) => app.events.filter(({ type }) => type === "tool.finished");

function assertUnseen(app, ...secrets: string[]) {
  const stored = readdirSync(app.home)
    .filter((name) => name.startsWith("tiller.db"))
    .map((name) => readFileSync(join(app.home, name), "latin1"));
  const places = {
    requests: JSON.stringify(app.model.requests.map(({ body }) => body)),
    events: JSON.stringify(app.events),
    deltas: app.deltas.map(({ delta, text }) => delta?.text ?? text).join(""),
    store: stored.join(),
  };
  for (const [place, text] of Object.entries(places))
    for (const secret of secrets) assert.ok(!text.includes(secret), `${secret} is in the ${place}`);
}

describe("secrets", () => {
  it("stay out of requests, events and the store, whichever way they come", async () => {
    await using app = await startTiller({
      files: { "api/.env": ENV, "AGENTS.md": `Deploy with ${TOKEN}.`, "notes.txt": `The key is ${KEY}\n` },
      env: { DEPLOY_TOKEN: TOKEN },
      settings: {
        hooks: { turnEnd: [{ command: "cat api/.env; exit 1" }] },
        mcpServers: { tools: { ...everything, env: { SERVICE_SECRET: "green-turtle-walk" } } },
      },
      model: [
        bash("grep -r PAYMENT .; printenv DEPLOY_TOKEN | base64; head -c 40 api/.env; sleep 0.2; tail -c +41 api/.env"),
        bash("seq 20000; cut -d= -f2 api/.env; seq 20000"),
        callTool("mcp__tools__get-env", {}),
        read("notes.txt"),
        say("Done."),
      ],
    });
    const { sessionId, run } = await app.openSession(BYPASS);
    await run(`Why is ${KEY} refused?`, { attachments: [{ path: "api/.env" }, { path: "terminal", text: TOKEN }] });

    assertUnseen(app, KEY, KEY.slice(-12), TOKEN, btoa(TOKEN), "green-turtle-walk");
    assert.match(resultsOf(app)[0].output, /PORT=3000\s+DEBUG=true\s+PAYMENT_KEY=\[secret PAYMENT_KEY \w{4}\]/);
    assert.match(resultsOf(app)[2].output, /SERVICE_SECRET": "\[secret /);
    assert.equal(app.events.filter(({ key }) => key?.includes("AGENTS.md")).length, 1);
    assert.ok(!(await app.request("session/export", { sessionId })).markdown.includes(KEY));
  });

  it("are masked in a trigger that comes before any chat, and a choice of back end is not", async () => {
    await using app = await startTiller({
      files: { "api/.env": `${ENV}TOKEN_STORE=redis_cache\n` },
      model: () => say("Noted."),
    });
    await app.request("trigger/ingest", {
      id: "1",
      source: "ci",
      cwd: app.project,
      text: `redis_cache refused ${KEY}`,
    });
    const listed = JSON.stringify(await app.request("trigger/list", {}));
    assert.match(listed, /redis_cache refused \[secret PAYMENT_KEY/);
  });

  for (const method of ["goal/set", "task/start", "worker/start"])
    it(`are masked in a ${method} that comes before any turn`, async () => {
      let answer;
      const asked = new Promise((resolve) => (answer = resolve));
      await using app = await startTiller({
        files: { "api/.env": ENV },
        git: true,
        model: () => (answer(), say("Done.")),
      });
      const { sessionId } = await app.openSession();
      const text = `Log in with ${KEY}`;
      const params = {
        "goal/set": { sessionId, objective: text, check: "true" },
        "task/start": { sessionId, prompt: text },
        "worker/start": { cwd: app.project, title: "Log in", task: text },
      };
      await app.request(method, params[method]);
      await asked;
      assertUnseen(app, KEY);
    });

  it("leave the snapshots with the last session that has used them", async () => {
    await using app = await startTiller({
      files: { ".gitignore": ".env\n", ".env": ENV },
      model: [bash("touch a"), say("Done.")],
    });
    const { sessionId, run } = await app.openSession(BYPASS);
    await run("go");
    const caches = () => readdirSync(join(app.home, "snapshots"));
    assert.equal(caches().length, 1);
    await app.request("session/archive", { sessionId });
    await app.request("session/delete", { sessionId, confirm: true });
    // Nothing announces the end of this clean-up.
    while (caches().length) await sleep(20);
  });

  it("do not show in part where a search cuts a long line", async () => {
    await using app = await startTiller({
      files: { ".env": ENV, "log.txt": `${"word ".repeat(57)}${KEY}\n` },
      model: [callTool("Grep", { pattern: "word" }), say("Done.")],
    });
    await (await app.openSession()).run("go");
    assert.match(resultsOf(app)[0].output, /word +\[\.\.\. omitted/);
    assertUnseen(app, KEY.slice(0, 8));
  });

  it("are known from a file that a command has just made, or is about to delete", async () => {
    await using app = await startTiller({
      files: { "old/.env": `TOKEN=${TOKEN}\n` },
      model: [bash("cut -d= -f2 old/.env; rm -r old"), bash("sh ../pull.sh; cut -d= -f2 */.env"), say("Done.")],
    });
    app.writeFile("../pull.sh", `mkdir new; echo K=${KEY} > new/.env`);
    await (await app.openSession(BYPASS)).run("go");
    assert.doesNotMatch(JSON.stringify([app.model.requests, app.events]), new RegExp(`${KEY}|${TOKEN}`));
  });

  it("survive an edit and a rewrite of their own file, and the card shows masks", async () => {
    await using app = await startTiller({
      files: { ".env": ENV },
      model: [
        read(".env"),
        (request) =>
          callTool("Edit", {
            file_path: ".env",
            old_string: `PAYMENT_KEY=${maskIn(request)}`,
            new_string: `STRIPE_KEY="${maskIn(request)}"`,
          }),
        (request) => callTool("Write", { file_path: ".env", content: `STRIPE_KEY="${maskIn(request)}"\nPORT=80\n` }),
        say("Done."),
      ],
    });
    await (await app.openSession()).start("go");
    await app.answer("allow");
    assert.match((await app.answer("allow")).diff.lines.join("\n"), /^\+STRIPE_KEY="\[secret PAYMENT_KEY/m);
    await app.answer("allow");
    await app.nextEvent("turn.ended");
    assert.equal(app.readFile(".env"), `STRIPE_KEY="${KEY}"\r\nPORT=80\r\n`);
    assert.ok(!JSON.stringify([app.model.requests, app.events]).includes(KEY));
  });

  it("survive a rewrite of ordinary configuration, and a notebook's edit", async () => {
    const settings = `{ "Jwt": { "SecretKey": "${TOKEN}" }, "Db": "Host=db;Password=hunter2;", "Port": 80 }\n`;
    const cell = { id: "a", cell_type: "code", source: `login("ghp_${KEY}")` };
    const lastLine = ({ messages }) => messages.at(-1).text.split("\t").at(-1);
    await using app = await startTiller({
      files: { "appsettings.json": settings, "a.ipynb": JSON.stringify({ cells: [cell] }) },
      model: [
        read("appsettings.json"),
        (request) =>
          callTool("Write", {
            file_path: "appsettings.json",
            content: `${lastLine(request).replace(": 80", ": 81")}\n`,
          }),
        read("a.ipynb"),
        ({ messages }) => {
          const new_source = `token = "${/\[secret .*?\]/.exec(messages.at(-1).text)[0]}"`;
          return callTool("NotebookEdit", { notebook_path: "a.ipynb", cell_id: "a", new_source });
        },
        say("Done."),
      ],
    });
    await (await app.openSession(BYPASS)).run("go");
    assert.equal(app.readFile("appsettings.json"), settings.replace(": 80", ": 81"));
    assert.deepEqual([JSON.parse(app.readFile("a.ipynb")).cells[0].source].flat(), [`token = "ghp_${KEY}"`]);
    assert.doesNotMatch(JSON.stringify([app.model.requests, app.events]), new RegExp(`${KEY}|${TOKEN}|hunter2`));
  });

  it("cannot be carried elsewhere by their mask, nor changed unseen", async () => {
    const calls = [
      (mask) => callTool("Write", { file_path: "copy.txt", content: mask }),
      (mask) => callTool("Edit", { file_path: "a.txt", old_string: "a", new_string: mask }),
      (mask) => bash(`echo '${mask}' > copy.txt`),
      () => callTool("Edit", { file_path: ".env", old_string: "3", new_string: "4", replace_all: true }),
    ];
    await using app = await startTiller({
      files: { ".env": ENV, "a.txt": "a\n" },
      model: [read(".env"), ...calls.map((call) => (request) => call(maskIn(request))), say("Done.")],
    });
    await (await app.openSession(BYPASS)).run("go");
    for (const { status, output } of resultsOf(app).slice(1))
      assert.match(`${status} ${output}`, /^error .*\[secret PAYMENT_KEY/);
    assert.deepEqual([app.exists("copy.txt"), app.readFile("a.txt"), app.readFile(".env")], [false, "a\n", ENV]);
  });

  it("are revealed by file, to one chat, and not to its export", async () => {
    const look = [bash("cat .env; printenv DEPLOY_TOKEN"), say("Seen.")];
    await using app = await startTiller({
      files: { ".env": ENV },
      env: { DEPLOY_TOKEN: TOKEN },
      model: [...look, ...look, ...look],
    });
    const [first, second] = [await app.openSession(BYPASS), await app.openSession(BYPASS)];
    await first.run("look");
    await first.run("/reveal .env");
    await first.run("look again");
    await second.run("look");

    const seen = resultsOf(app).map(({ output }) => [output.includes(KEY), output.includes(TOKEN)].join());
    assert.deepEqual(seen, ["false,false", "true,false", "false,false"]);
    const [, before, after] = app.model.requests.map(({ messages }) => messages.map(({ text }) => text));
    assert.deepEqual(after.slice(0, before.length), before);
    const { sessionId } = first;
    assert.ok(!(await app.request("session/export", { sessionId })).markdown.includes(KEY));
    assert.equal((await app.refusal("file/reveal", { sessionId, path: "missing" })).kind, "notFound");
  });

  it("stay out of a commit's draft, with the files that the model may not read", async () => {
    await using app = await startTiller({
      git: true,
      files: { ".cursorignore": "private/\n", "private/plan.txt": "sell the shop\n" },
      env: { DEPLOY_TOKEN: TOKEN },
      model: [say("Add a script")],
    });
    const { sessionId, workDir } = await app.openSession({ autoWorktree: true });
    app.writeFile(join(workDir, "private/plan.txt"), "sell the shop in May\n");
    app.writeFile(join(workDir, "secrets.yaml"), "owner: nobody knows\n");
    app.writeFile(join(workDir, "deploy.sh"), `deploy --as ${TOKEN}\n`);
    await app.request("branch/draft", { sessionId, for: "commit" });
    const { text } = app.model.requests[0].messages[0];
    assert.match(text, /deploy --as \[secret DEPLOY_TOKEN/);
    assert.doesNotMatch(text, /sell the shop|nobody knows/);
  });
});
