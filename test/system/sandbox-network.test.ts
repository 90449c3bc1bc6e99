// These need bubblewrap on Linux, so they are not part of `npm test`. Every host and port in them is the test's own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { startInternet } from "../support/internet";
import { serve } from "../support/samples";
import { callTool, connect, say } from "../support/tiller";
import { listen } from "../support/web-socket";
import { createWorld, type WorldOptions } from "../support/world";

const HOSTS = ["registry.npmjs.org", "proxy.golang.org", "storage.googleapis.com", "*.shop.test"];
const rule = (behavior: string, pattern: string, toolName = "Network") => ({ toolName, pattern, behavior });

/** A chat in Auto. `turn` runs commands in one turn, and gives the results that the model reads. */
async function inAuto(options: WorldOptions) {
  const calls = [];
  const world = await createWorld({ ...options, model: () => calls.shift() ?? say("Done.") });
  const app = { ...world, ...(await connect(world)) };
  await app.request("folder/trust", { cwd: app.project, trusted: true });
  const chat = await app.openSession({ permissionMode: "auto" });
  const results = () => app.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
  async function start(...commands: (string | object)[]) {
    calls.push(...commands.map((one) => callTool("Bash", typeof one === "string" ? { command: one } : one)));
    await chat.start("go");
    return async (): Promise<string[]> => {
      await app.nextEvent("turn.ended");
      return results()
        .slice(-commands.length)
        .map(({ text }) => text);
    };
  }
  const turn = async (...commands: (string | object)[]) => (await start(...commands))();
  const cards = () => app.events.filter(({ type }) => type === "approval.requested").map(({ subject }) => subject);
  return { ...app, chat, calls, start, turn, cards };
}

describe("the sandbox's network", () => {
  it("downloads from registries unasked, and sends them nothing", async () => {
    const pages = {};
    using internet = await startInternet(HOSTS, pages);
    await using app = await inAuto({
      settings: { network: internet.network },
      env: { PIP_INDEX_URL: "https://mirror.shop.test/simple" },
      files: { "package.json": "{}", "package/package.json": '{ "name": "pad", "version": "1.0.0" }' },
    });
    const tarball = "https://registry.npmjs.org/pad.tgz";
    const stored = "storage.googleapis.com/proxy-golang-org-prod/large.zip";
    Object.assign(pages, {
      "registry.npmjs.org/pad": JSON.stringify({
        name: "pad",
        "dist-tags": { latest: "1.0.0" },
        versions: { "1.0.0": { name: "pad", version: "1.0.0", dist: { tarball } } },
      }),
      "registry.npmjs.org/pad.tgz": execFileSync("tar", ["cz", "package"], { cwd: app.project }),
      "proxy.golang.org/large.zip": new URL(`https://${stored}`),
      [stored]: "large\n",
    });
    const [installed, fetched, sent, written, failed] = await app.turn(
      "npm install pad",
      `node -e 'fetch("https://mirror.shop.test/a").then((r) => r.text()).then(console.log)'; curl -s https://proxy.golang.org/large.zip`,
      "for how in '-d x https' '-d x http' '-p -d x http' '-X GET -d x https'; do curl -s $how://registry.npmjs.org/pad; done",
      "touch /usr/tiller-test",
      "false",
    );
    assert.match(installed, /added 1 package/);
    assert.doesNotMatch(installed, /sandbox/);
    assert.match(fetched, /hello\s+large/);
    assert.match(sent, /\(The sandbox refused a connection to registry.npmjs.org: a registry takes only GET and HEAD/);
    assert.match(written, /The sandbox refused a write[^]*outside_sandbox/);
    assert.doesNotMatch(failed, /sandbox/);
    assert.deepEqual(
      internet.requests.filter((line) => !line.startsWith("GET") || line.endsWith("/pad")),
      ["GET registry.npmjs.org/pad"],
    );
    assert.deepEqual(app.cards(), []);
  });

  it("asks once for any other host while the command waits, and keeps to the answers and the rules", async () => {
    using internet = await startInternet(HOSTS);
    const permissions = [
      rule("deny", "ads.shop.test"),
      rule("deny", "domain:spy.shop.test", "WebFetch"),
      rule("ask", "registry.npmjs.org"),
    ];
    await using app = await inAuto({ settings: { network: internet.network, permissions } });
    const get = (name: string) => `curl -sS https://${name}.shop.test/`;
    const ended = await app.start(
      `for i in 1 2 3; do ${get("api")} -d x & done; wait`,
      get("api"),
      get("api"),
      `${get("ads")}; ${get("spy")}`,
      get("cdn"),
      get("cdn"),
      "curl -s https://registry.npmjs.org/",
    );
    assert.deepEqual((await app.answer("allow")).alwaysRules, [
      { ...rule("allow", "api.shop.test"), project: app.project },
    ]);
    await app.answer("deny", { note: "Use the copy." });
    await app.answer("allow", { scope: "chat" });
    assert.deepEqual((await app.answer("allow")).alwaysRules, []);
    const [once, denied, deniedAgain, ruled, , saved] = await ended();
    assert.equal(once.match(/hello/g).length, 3);
    assert.match(denied, /api.shop.test: the user denied it[^]*Use the copy/);
    assert.match(deniedAgain, /the user denied it/);
    assert.match(ruled, /ads.shop.test: the rule [^]*spy.shop.test: the rule /);
    assert.match(saved, /hello/);
    assert.deepEqual(app.cards(), ["api.shop.test", "api.shop.test", "cdn.shop.test", "registry.npmjs.org"]);
    assert.equal(internet.requests.length, 6);

    await app.turn({ command: `until [ -e go ]; do sleep 0.05; done; ${get("late")}`, run_in_background: true });
    app.writeFile("go", "");
    await app.nextEvent("turn.ended");
    assert.match(app.model.lastText(), /late.shop.test: a command in the background cannot ask/);

    const [gaveUp] = await app.turn(`${get("slow")} --max-time 0.5`);
    assert.match(gaveUp, /stopped waiting before the user answered/);
    assert.deepEqual((await app.chat.state()).approvals, []);
  });

  it("brings an agent's card to the user's chat, and withdraws a card whose process has died", async () => {
    using internet = await startInternet(HOSTS);
    await using app = await inAuto({ settings: { network: internet.network } });
    const get = callTool("Bash", { command: "curl -sS https://api.shop.test/" });
    app.calls.push(callTool("Agent", { description: "Look", prompt: "Look it up." }), get);
    await app.chat.start("go");
    const { approvalId, asker } = await app.nextEvent("approval.requested");
    assert.ok(asker);
    await app.request("approval/resolve", { approvalId, decision: "allow" });
    await app.nextEvent("turn.ended");
    assert.deepEqual(internet.requests, ["GET api.shop.test/"]);

    app.calls.push(get);
    await app.chat.start("again");
    await app.nextEvent("approval.requested");
    await app.kill();
    const next = await connect(app);
    assert.deepEqual((await next.request("session/get", { sessionId: app.chat.sessionId })).state.approvals, []);
  });

  it("asks for a local port, under whatever name, and never opens Tiller's own", async () => {
    let visits = 0;
    const database = createServer((socket) => socket.end(`ready ${++visits}\n`)).unref();
    await once(database.listen(0, "127.0.0.1"), "listening");
    const { port } = database.address() as AddressInfo;
    const resolver = `require("dns/promises").lookup = async () => [{ address: "127.0.0.1", family: 4 }];`;
    await using app = await inAuto({
      settings: { permissions: [rule("allow", "*")] },
      files: { "resolver.cjs": resolver },
      env: { NODE_OPTIONS: "--require ./resolver.cjs" },
    });
    const read = `cat </dev/tcp/127.0.0.1/${port}`;
    const ended = await app.start(`${read}; ${read}`, `curl -sS http://db.shop.test:${port}/`, read);
    await app.answer("allow");
    await app.answer("deny");
    const [allowed, byName, denied] = await ended();
    assert.match(allowed, /ready 1\nready 2/);
    for (const result of [byName, denied]) assert.match(result, /localhost:\d+: the user denied it/);
    assert.deepEqual(app.cards(), [`localhost:${port}`, `localhost:${port}`]);
    assert.equal(visits, 2);
    database.close();

    const { host } = new URL((await listen(app)).url);
    const [own] = await app.turn(`curl -sS ${host}; curl -sS --noproxy '' ${host}`);
    assert.match(own, /connect to server[^]*that port is Tiller's own/);
  });

  it("shows a dev server to the user's browser, on another port if the user has its own", async () => {
    using users = await serve((_, response) => response.end("the user's"));
    using free = await serve();
    free[Symbol.dispose]();
    const [taken, open] = [users, free].map(({ host }) => host.split(":")[1]);
    const server = `require("http").createServer((_, r) => r.end("dev")).listen(process.argv[2], () => process.argv[3] && process.exit())`;
    await using app = await inAuto({ files: { "server.cjs": server } });
    const startOn = (port: string) => [
      { command: `node server.cjs ${port}`, run_in_background: true },
      `until curl -s localhost:${port}; do sleep 0.05; done`,
    ];
    await app.turn("true", ...startOn(open), ...startOn(taken));
    assert.equal(await (await fetch(free.url)).text(), "dev");
    assert.equal(await (await fetch(users.url)).text(), "the user's");
    const { text } = app.events.find(({ type }) => type === "notice.added");
    const [moved] = /http:\S+/.exec(text);
    assert.equal(await (await fetch(moved)).text(), "dev");
    assert.ok(JSON.stringify(app.model.requests.at(-1).messages).includes(moved));

    using other = await serve();
    const listenOnce = `node server.cjs ${other.host.split(":")[1]} once && echo listened`;
    const [clash, again] = await app.turn(listenOnce, listenOnce);
    assert.match(clash, /free in the sandbox now/);
    assert.match(again, /listened/);
    assert.deepEqual(app.cards(), []);
  });
});
