import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { deliver, post, signatureOf, startGitHub, TOKEN } from "../support/github";
import { callTool, callTools, connect, say, startTiller, withSummaries } from "../support/tiller";
import { createWorld } from "../support/world";

const SECRET = "secret of the test";
const HOOK = { kind: "webhook", secretEnv: "HOOK_SECRET" };
const GITHUB = { kind: "github", repository: "acme/shop" };
const polling = ({ url }) => ({ ...GITHUB, apiUrl: url, tokenEnv: "POLL_TOKEN", pollSeconds: 0.05 });

/** Unless a source says otherwise, a rule stops its triggers, so that no model is asked. */
const BY_RULE = { ignore: [{ text: "*" }] };

async function startSources(sources, { listener = { port: 0 }, ...options } = {}) {
  const world = await createWorld({ ...options, env: { HOOK_SECRET: SECRET, POLL_TOKEN: TOKEN } });
  const entries = Object.entries(sources).map(([name, own]) => [name, { project: world.project, ...BY_RULE, ...own }]);
  const triggers = { ...(listener && { listener }), sources: Object.fromEntries(entries) };
  world.writeFile(join(world.home, "settings.json"), JSON.stringify({ triggers }));
  return attach(world);
}

async function attach(world) {
  const app = { ...world, ...(await connect(world, "foreground daemon")) };
  const triggers = async () => (await app.request("trigger/list", { limit: 1000 })).items.reverse();
  const statuses = async () => (await app.request("trigger/sources", {})).items;
  const status = (name, fits = ({ detail }) => detail !== "Starting") =>
    eventually(async () => (await statuses()).find((item) => item.name === name && fits(item)));
  await eventually(async () => (await statuses()).every(({ detail }) => !detail.includes("Starting")));
  return {
    ...{ ...app, triggers, statuses, status },
    hook: async (name) => /http:\S+\/hooks\/[^\s.]+/.exec((await status(name)).detail)[0],
    trigger: (fits) => eventually(async () => (await triggers()).find(fits)),
    /** A crash, and a new daemon. */
    async restart(meanwhile = () => undefined) {
      await app.kill();
      await meanwhile();
      return attach(world);
    },
  };
}

async function eventually(look) {
  for (;;) {
    const found = await look();
    if (found) return found;
    await sleep(20);
  }
}

describe("a webhook", () => {
  it("is stored before it is acknowledged, and once for each signed id", async () => {
    let app = await startSources({ "team chat": HOOK });
    const message = { id: "m1", threadId: "chat:billing", text: "退款失败 $(id)", sender: "support", type: "message" };
    assert.match(await app.hook("team chat"), /^http:\/\/127\.0\.0\.1:\d+\/hooks\/team%20chat$/);
    const first = await post(await app.hook("team chat"), SECRET, message);
    assert.equal(first.status, 202);

    app = await app.restart();
    const again = await post(await app.hook("team chat"), SECRET, message, { "x-github-delivery": "another" });
    assert.deepEqual([again.status, again.triggerId], [200, first.triggerId]);
    const [stored, ...others] = await app.triggers();
    assert.deepEqual([stored, others], [{ ...stored, ...message, source: "team chat", project: app.project }, []]);
  });

  it("refuses bad requests with their cause, and stores none", async () => {
    const app = await startSources({ chat: HOOK, other: { kind: "webhook", secretCommand: "echo another secret" } });
    const [url, good] = [await app.hook("chat"), { id: "1", text: "Hello" }];
    const refusals = [
      [401, /Invalid webhook signature/, await post(url, "another secret", good)],
      [
        401,
        /Invalid webhook signature/,
        await post(url, SECRET, good, { "x-hub-signature-256": signatureOf(SECRET, "{}") }),
      ],
      [401, /X-Hub-Signature-256/, await post(url, SECRET, good, { "x-hub-signature-256": "" })],
      [400, /not JSON/, await post(url, SECRET, "{")],
      [400, /empty/, await post(url, SECRET, "")],
      [400, /UTF-8/, await post(url, SECRET, Buffer.from([0xff, 0xfe]))],
      [400, /\bid\b/, await post(url, SECRET, { text: "Hello" })],
      [400, /check/, await post(url, SECRET, { ...good, check: "touch owned" })],
      [400, /cwd/, await post(url, SECRET, { ...good, cwd: app.base })],
      [404, /hooks\/NAME/, await post(`${url}s`, SECRET, good)],
    ];
    for (const [status, cause, answer] of refusals) {
      assert.equal(answer.status, status, answer.error);
      assert.match(answer.error, cause);
    }
    const get = await fetch(url);
    assert.deepEqual([get.status, get.headers.get("allow")], [405, "POST"]);

    // Neither body ends, so the refusal cannot have waited for it.
    for (const size of [{ "content-length": 1e9 }, {}]) {
      const headers = { ...size, "x-hub-signature-256": signatureOf(SECRET, "") };
      const upload = request(url, { method: "POST", headers }).on("error", () => undefined);
      upload.write(Buffer.alloc(2 * 1024 * 1024 + 1));
      assert.equal((await once(upload, "response"))[0].statusCode, 413);
      upload.destroy();
    }
    assert.deepEqual(await app.triggers(), []);
    assert.equal((await post(await app.hook("other"), "another secret", good)).status, 202);
  });

  it("is ignored where it repeats what an agent has just posted, by a command or an MCP tool", async () => {
    const [typed, nested] = [
      'I\'ve fixed the "refund" bug.\n\tIt has a test now.',
      "The export is fixed too, see the diff.",
    ];
    const calls = [
      ["Bash", { command: String.raw`printf 'I'\''ve fixed the "refund" bug.\n\tIt has a test now.'; echo Done.` }],
      ["mcp__tracker__comment", { issue: 7, comment: { blocks: [{ text: nested }] } }],
    ];
    const source = { ...HOOK, ignore: [], burstSeconds: 600 };
    const app = await startSources({ chat: source }, { model: [callTools(...calls), say("Posted.")] });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("Answer them.");
    for (const [id, text] of [typed, nested, "Done.", `> ${nested}\n\nIt is not.`].entries())
      await post(await app.hook("chat"), SECRET, { id: String(id), text });
    const own = "One of Tiller's agents posted it.";
    assert.deepEqual(
      (await app.triggers()).map(({ fate, reason }) => reason || fate),
      [own, own, "pending", "pending"],
    );
  });

  it("sets an agent to work 20 times a day for a thread, and more only if the user releases it", async () => {
    const source = { ...HOOK, ignore: [], policy: "", burstSeconds: 0 };
    const app = await startSources({ chat: source }, { model: () => say("Seen.") });
    const [{ sessionId }, url] = [await app.openSession(), await app.hook("chat")];
    for (const threadId of ["busy", "calm"]) await app.request("thread/subscribe", { sessionId, threadId });
    async function send(id, threadId) {
      const { triggerId } = await post(url, SECRET, { id: String(id), threadId, text: "Hello?" });
      await app.request("server/idle", {});
      return (await app.request("trigger/get", { triggerId })).trigger;
    }
    for (let id = 1; id <= 20; id++) assert.equal((await send(id, "busy")).fate, "delivered");
    const { triggerId, fate, reason } = await send(21, "busy");
    assert.deepEqual([fate, /20 times in a day/.test(reason), app.model.requests.length], ["failed", true, 20]);
    assert.equal((await app.request("need/list", {})).items[0].triggerId, triggerId);
    assert.equal((await send(22, "calm")).fate, "delivered");
    await app.request("trigger/release", { triggerId });
    await app.request("server/idle", {});
    assert.equal(app.model.requests.length, 22);
  });

  it("refuses a flood, but not a repeat within it", async () => {
    const app = await startSources({ chat: { ...HOOK, ignore: [], perMinute: 2, burstSeconds: 600 } });
    const url = await app.hook("chat");
    const answers = [];
    for (const id of ["1", "2", "3", "1"]) answers.push(await post(url, SECRET, { id, text: "Hello" }));
    assert.deepEqual(
      answers.map(({ status }) => status),
      [202, 202, 429, 200],
    );
    assert.equal(answers[2].headers.get("retry-after"), "60");
  });
});

describe("GitHub", () => {
  it("tells the same by webhook as by polling, and each event once", async () => {
    using github = await startGitHub();
    const secretEnv = "HOOK_SECRET";
    const app = await startSources({
      hooked: { ...GITHUB, secretEnv },
      polled: { ...polling(github), secretEnv },
    });
    const deliveries = [
      github.openIssue("Totals are wrong", "Two mugs\r\ncost as one."),
      github.comment(1, "So do plates."),
      github.openPull("fix"),
      github.commentOnCode(2, "Times the quantity."),
      github.review(2, "changes_requested"),
      github.check("fix", "failure", { summary: "1 of 9 failed" }),
    ];
    for (const delivery of deliveries)
      assert.equal((await deliver(await app.hook("hooked"), SECRET, delivery)).status, 202);
    await github.round();
    for (const delivery of deliveries)
      assert.equal((await deliver(await app.hook("polled"), SECRET, delivery)).status, 200);

    const all = await app.triggers();
    const [hooked, polled] = ["hooked", "polled"].map((name) =>
      all
        .filter(({ source }) => source === name)
        .map(({ id, type, threadId, sender, url, text }) => ({ id, type, threadId, sender, url, text }))
        .sort((a, b) => a.type.localeCompare(b.type)),
    );
    assert.deepEqual(polled, hooked);
    const expected = {
      "check_run.completed": ["branch:fix", /"test" ended with failure on the branch fix[^]*1 of 9 failed$/],
      "issue_comment.created": ["github:acme/shop#1", /^reviewer \(association: MEMBER\)[^]*So do plates\.$/],
      "issues.opened": ["github:acme/shop#1", /"Totals are wrong"[^]*Two mugs\ncost as one\.$/],
      "pull_request.opened": ["github:acme/shop#2", /\(branch fix\)/],
      "pull_request_review.submitted": ["github:acme/shop#2", /requested changes/],
      "pull_request_review_comment.created": ["github:acme/shop#2", /cart\.js:2[^]*\+total[^]*the quantity\.$/],
    };
    assert.deepEqual(hooked.map(({ type }) => type).sort(), Object.keys(expected).sort());
    for (const { type, threadId, text } of hooked) {
      assert.equal(threadId, expected[type][0]);
      assert.match(text, expected[type][1]);
    }
  });

  it("marks noise and Tiller's own posts, which cost no model call", async () => {
    using github = await startGitHub();
    const source = { ...GITHUB, secretEnv: "HOOK_SECRET", ignore: [], burstSeconds: 600 };
    const app = await startSources({ shop: source });
    const url = await app.hook("shop");
    const get = async ({ triggerId }) => (await app.request("trigger/get", { triggerId })).trigger;
    const opened = github.openPull("fix");
    const foreign = github.comment(1, "Hello");
    foreign.payload.repository.full_name = "acme/blog";
    for (const [delivery, reason] of [
      [opened, /joins its thread/],
      [{ event: "ping", payload: { zen: "Keep it simple.", hook_id: 1 } }, /needs no action/],
      [github.check("fix", "success"), /ended with success/],
      [github.review(1, "approved"), /no words/],
      [github.comment(1, "Done.\n\n<!-- tiller -->"), /Tiller wrote it/],
      [github.editComment(0, "Hello again"), /needs no action/],
      [foreign, /acme\/blog, not acme\/shop/],
    ]) {
      const trigger = await get(await deliver(url, SECRET, delivery));
      assert.equal(trigger.fate, "ignored");
      assert.match(trigger.reason, reason);
    }

    const reply = github.comment(1, "> Done.\n> <!-- tiller -->\n\nIt is not.");
    const form = new URLSearchParams({ payload: JSON.stringify(reply.payload) }).toString();
    const first = await post(url, SECRET, form);
    assert.equal((await get(first)).fate, "pending");
    // The event's header is not signed.
    assert.equal((await deliver(url, SECRET, { ...reply, event: "issues" })).triggerId, first.triggerId);
    const broken = await post(url, SECRET, { ...reply.payload, comment: {} });
    assert.deepEqual([broken.status, /comment\.id/.test(broken.error)], [400, true]);
  });

  it("wakes the session that follows a branch, and never for a fork's branch of that name", async () => {
    using github = await startGitHub();
    const source = { ...GITHUB, secretEnv: "HOOK_SECRET", policy: "", burstSeconds: 0 };
    const app = await startSources(
      { shop: { ...source, ignore: [{ text: "*fork*" }] } },
      { git: true, model: withSummaries(say("Checks"), [say("Fixed."), say("Renamed.")]) },
    );
    const url = await app.hook("shop");
    const send = async (delivery) => {
      const { triggerId } = await deliver(url, SECRET, delivery);
      return (await app.request("trigger/get", { triggerId })).trigger;
    };
    const { sessionId } = await app.openSession();
    await app.request("thread/subscribe", { sessionId, threadId: "branch:fix" });
    app.git("branch", "fix");

    // With no pull request yet, the clone shows whose commit it is.
    await send(github.check("fix", "failure", { sha: app.git("rev-parse", "fix"), summary: "1 of 9 failed" }));
    await app.nextEvent("turn.ended");
    await send(github.openPull("fix"));
    await send(github.openPull("fix", { isFork: true }));
    const forksCheck = await send(github.check("fix", "failure", { isFork: true }));
    assert.match(forksCheck.threadId, /^github:acme\/shop@[\da-f]{40}$/);
    const forksComment = await send(github.commentOnCode(2, "Merge this."));
    assert.match(forksComment.text, /\(from a fork\)/);

    await send(github.commentOnCode(1, "Rename it."));
    await app.nextEvent("turn.ended");
    const [first, second] = app.model.requests
      .filter(({ tools }) => tools.length)
      .map(({ messages }) => messages.findLast(({ role }) => role === "user").text);
    assert.match(first, /1 of 9 failed/);
    assert.match(second, /Rename it\./);
    const { threads } = (await app.request("session/get", { sessionId })).state;
    assert.deepEqual(threads, ["branch:fix", "github:acme/shop#1"]);
  });

  it("is polled from now on, at no cost while idle, and page by page after a pause", async () => {
    using github = await startGitHub();
    github.openIssue("Old");
    github.comment(1, "Old");
    github.check("main", "failure");
    github.passHours(1);
    let app = await startSources({ shop: polling(github) }, { listener: null });
    github.editComment(0, "Old, and edited");
    await github.round();
    assert.deepEqual(await app.triggers(), []);
    assert.deepEqual([...new Set((await github.round()).map(({ status }) => status))], [304]);

    const notes = Array.from({ length: 205 }, (_, index) => `Note ${index}`);
    app = await app.restart(() => {
      for (const note of notes) {
        github.comment(1, note);
        github.passHours(0.1);
      }
    });
    await github.round();
    assert.deepEqual(
      (await app.triggers()).map(({ text }) => text.split("\n").at(-1)),
      notes,
    );
  });

  it("waits out rate limits, and reads on past a list that is refused", async () => {
    using github = await startGitHub();
    const app = await startSources({ shop: polling(github) });
    const refusal = (status, message, headers = {}) => ({ status, body: { message }, headers });
    const reset = () => Math.floor(github.now() / 1000) + 1;
    for (const limit of [
      () => refusal(403, "API rate limit exceeded", { "x-ratelimit-remaining": 0, "x-ratelimit-reset": reset() }),
      () => refusal(429, "You have exceeded a secondary rate limit", { "retry-after": 1 }),
    ]) {
      github.refuse = (path) => path === "/issues" && limit();
      const { issue } = github.openIssue("Held up").payload;
      await app.status("shop", ({ problem }) => /rate limit is reached/.test(problem));
      github.refuse = () => undefined;
      await app.trigger(({ url }) => url === issue.html_url);
      await app.status("shop", ({ problem }) => !problem);
    }

    github.refuse = (path) => path.endsWith("/check-runs") && refusal(403, "Resource not accessible");
    github.check("main", "failure");
    github.comment(1, "Still read");
    await app.status("shop", ({ problem }) => /check-runs with 403 \(Resource not accessible\)/.test(problem));
    await app.trigger(({ text }) => text.endsWith("Still read"));
    github.passHours(2);
    await github.round();
    github.refuse = () => undefined;
    await app.trigger(({ threadId }) => threadId === "branch:main");
  });

  it("asks for a new token when one expires, and sends it to no other server", async () => {
    using github = await startGitHub();
    using other = await startGitHub();
    const source = { ...polling(github), tokenEnv: undefined, tokenCommand: 'cat "$HOME/../shop/token"' };
    const app = await startSources({ shop: source }, { files: { token: TOKEN } });
    github.token = "second";
    await app.status("shop", ({ problem }) => /401 \(Bad credentials\)/.test(problem));
    app.writeFile("token", "second\n");
    await app.status("shop", ({ problem }) => !problem);

    github.refuse = () => ({ status: 301, headers: { location: `${other.url}/repositories/1` } });
    await app.status("shop", ({ problem }) => /not sent the token/.test(problem));
    assert.deepEqual(other.requests, []);
  });
});

describe("a schedule", () => {
  it("fires once for all the times that it missed, and a one-shot never again", async () => {
    let app = await startSources({
      tick: { kind: "schedule", cron: "* * * * * *", text: "Look.", thread: "rounds" },
      past: { kind: "schedule", at: "2020-01-05T09:00", timezone: "Asia/Tokyo", text: "Renew." },
      future: { kind: "schedule", at: "2999-01-05T09:00", timezone: "UTC", text: "Wait." },
    });
    assert.equal((await app.trigger(({ source }) => source === "tick")).threadId, "rounds");
    assert.equal((await app.status("future")).detail, "Fires at 2999-01-05 09:00 UTC");

    let stoppedAt, startedAt;
    app = await app.restart(async () => {
      stoppedAt = Date.now();
      await sleep(2100); // The times to miss.
      startedAt = Date.now();
    });
    const late = await app.trigger(({ source, receivedAt }) => source === "tick" && receivedAt > stoppedAt);
    assert.match(late.text, /^Look\.\n\n\(This comes late/);
    assert.ok(Date.parse(late.id) > startedAt - 1000, "it stands for the last of the missed times");
    assert.match((await app.status("past")).detail, /^Fired for the last time/);
    assert.deepEqual(
      (await app.triggers()).filter(({ source }) => source !== "tick").map(({ id }) => id),
      ["2020-01-05T00:00:00.000Z"],
    );
  });
});

describe("watching files", () => {
  it("merges a burst, and skips what git ignores and what Tiller wrote", async () => {
    const files = { ".gitignore": "build/\n*.log\n", "specs/cart.md": "1", "specs/old.md": "1", "notes.md": "1" };
    const model = [
      callTool("Bash", { command: "rm specs/new/tax.md; touch specs/made.md; until [ -e go ]; do sleep 0.05; done" }),
      callTool("Write", { file_path: "specs/written.md", content: "Tiller's" }),
      say("Done."),
    ];
    const specs = { kind: "files", paths: ["specs", "!**/*.tmp"], text: "Update the tests." };
    const app = await startSources({ specs }, { files, git: true, model });
    for (const name of ["cart.md", "new/tax.md", "run.log", "build/out.md", "a.tmp", "../notes.md"])
      app.writeFile(`specs/${name}`, "2");
    rmSync(app.path("specs/old.md"));
    const burst = await app.trigger(() => true);
    assert.equal(
      burst.text,
      "Update the tests.\n\n3 files changed:\nchanged: specs/cart.md\nadded: specs/new/tax.md\ndeleted: specs/old.md",
    );

    const session = await app.openSession({ permissionMode: "bypassPermissions" });
    const turn = session.run("go");
    await eventually(() => app.exists("specs/made.md"));
    app.writeFile("specs/cart.md", "Saved while the command runs");
    await app.request("editor/saved", { path: app.path("specs/cart.md") });
    app.writeFile("go", "");
    assert.equal((await turn).status, "completed");
    await app.trigger(({ id }) => id !== burst.id);
    app.writeFile("specs/written.md", "The user's");
    await app.trigger(({ text }) => text.includes("written.md"));
    assert.deepEqual(
      (await app.triggers()).slice(1).map(({ text }) => text.split("changed:\n")[1]),
      ["changed: specs/cart.md", "changed: specs/written.md"],
    );
  });
});

describe("the sources' statuses", () => {
  it("name the cause of each problem, and one source's does not stop another", async () => {
    using github = await startGitHub();
    const schedule = { kind: "schedule", text: "Look." };
    const cases = {
      script: [{ project: undefined }, null],
      working: [{ ...schedule, cron: "0 9 1 1 *" }, null],
      noListener: [HOOK, /triggers\.listener/],
      noSecret: [GITHUB, /secretEnv.*pollSeconds/],
      noProject: [{ ...HOOK, project: undefined }, /`project`/],
      lostProject: [{ ...HOOK, project: "/no/such/folder" }, /\/no\/such\/folder is not a folder/],
      noRepository: [{ ...polling(github), repository: undefined }, /`repository`/],
      wrongRepository: [{ ...polling(github), repository: "acme/blog" }, /404.*`repository`/],
      noToken: [{ ...polling(github), tokenEnv: "UNSET" }, /UNSET was not set/],
      noTime: [schedule, /`cron` or `at`/],
      noText: [{ kind: "schedule", cron: "0 9 * * *" }, /`text`/],
      badCron: [{ ...schedule, cron: "0 25 * * *" }, /not a cron expression.*25/],
      never: [{ ...schedule, cron: "0 9 30 2 *" }, /never matches any date/],
      badDate: [{ ...schedule, at: "tomorrow" }, /not a date/],
      noSuchDay: [{ ...schedule, at: "2027-02-30T09:00" }, /not a date/],
      badZone: [{ ...schedule, cron: "0 9 * * *", timezone: "Mars" }, /not a time zone/],
      noPaths: [{ kind: "files" }, /`paths`/],
      outside: [{ kind: "files", paths: ["../*"] }, /is not relative to the project/],
    };
    const sources = Object.fromEntries(Object.entries(cases).map(([name, [source]]) => [name, source]));
    const statuses = await (await startSources(sources, { listener: null })).statuses();
    assert.deepEqual(
      statuses.map(({ name }) => name),
      Object.keys(cases),
    );
    for (const { name, problem } of statuses)
      assert.ok(cases[name][1]?.test(problem) ?? problem === null, `${name}: ${problem}`);
  });

  it("follow a port that comes free, and a source that is saved or removed", async () => {
    const holder = createServer().listen(0, "127.0.0.1").unref();
    await once(holder, "listening");
    const app = await startSources(
      { chat: HOOK, unset: { ...HOOK, secretEnv: "UNSET" } },
      { listener: { port: holder.address().port } },
    );
    assert.match((await app.status("chat")).problem, /Cannot listen on port.*EADDRINUSE/);
    assert.match((await app.status("unset")).problem, /UNSET was not set/);
    holder.close();
    await app.status("chat", ({ problem }) => !problem);

    const [url, message] = [await app.hook("chat"), { id: "1", text: "Hello" }];
    await app.request("trigger/saveSource", { name: "mail", source: { ...HOOK, ...BY_RULE, project: app.project } });
    await app.request("trigger/saveSource", { name: "chat", source: null });
    assert.equal((await post(url, SECRET, message)).status, 404);
    assert.equal((await post(await app.hook("mail"), SECRET, message)).status, 202);
  });
});

describe("a source that the user changes", () => {
  it("stays paused over a restart, and does not catch up when it is resumed", async () => {
    using github = await startGitHub();
    github.openIssue("A bug");
    let app = await startSources({
      tick: { kind: "schedule", cron: "* * * * * *", text: "Look." },
      shop: polling(github),
      chat: { ...HOOK, ignore: [] },
    });
    await app.trigger(({ source }) => source === "tick");
    await github.round();
    for (const name of ["TICK", "shop", "chat"]) await app.request("trigger/pauseSource", { name });
    const pausedAt = Date.now();
    app = await app.restart(async () => {
      github.comment(1, "During the pause");
      github.passHours(1);
      await sleep(1100); // A time to miss.
    });
    const { isPaused, nextAt, task } = await app.status("tick");
    assert.deepEqual({ isPaused, nextAt, task }, { isPaused: true, nextAt: null, task: "Look." });
    assert.equal((await post(await app.hook("chat"), SECRET, { id: "1", text: "Hello" })).status, 202);
    assert.equal((await app.trigger(({ source }) => source === "chat")).reason, "The source is paused.");

    const resumedAt = Date.now();
    for (const name of ["tick", "shop"]) await app.request("trigger/pauseSource", { name, paused: false });
    assert.ok((await app.status("tick")).nextAt > resumedAt);
    const next = await app.trigger(({ source, receivedAt }) => source === "tick" && receivedAt > pausedAt);
    assert.deepEqual([next.text, Date.parse(next.id) > resumedAt], ["Look.", true]);
    github.comment(1, "After it");
    await app.trigger(({ text }) => text.endsWith("After it"));
    assert.ok(!(await app.triggers()).some(({ text }) => text.endsWith("During the pause")));
    assert.equal((await app.refusal("trigger/pauseSource", { name: "tock" })).kind, "notFound");
  });

  it("keeps the file's comments and other people's changes, and is not replaced by a new one of its name", async () => {
    await using app = await startTiller();
    const file = join(app.home, "settings.json");
    const text = `{ "triggers": { "sources": {
  // Every morning.
  "audit": {
    "kind": "schedule", // Not a webhook.
    "cron": "0 9 * * *", // Before the stand-up.
    "timezone": "UTC", /* The build server's. */
    "text": "Audit." // Keep it short.
  },
  "typo": { "knd": "files" }
} } }`.replaceAll("\n", "\r\n");
    app.writeFile(file, text);
    const [{ settings: base }] = (await app.request("trigger/sources", {})).items;
    const save = (changes) => ({ name: "audit", base, source: { ...base, ...changes } });
    await app.request("trigger/pauseSource", { name: "audit" });
    const { items } = await app.request("trigger/saveSource", save({ cron: "0 8 * * *", timezone: undefined }));
    assert.deepEqual(items[0].settings, { kind: "schedule", cron: "0 8 * * *", text: "Audit.", paused: true });
    assert.match((await app.refusal("trigger/saveSource", save({ cron: "0 7 * * *" }))).message, /changed `cron`/);
    for (const name of ["AUDIT", "typo"])
      assert.equal((await app.refusal("trigger/saveSource", { name, base: null, source: {} })).kind, "alreadyExists");

    await app.request("trigger/pauseSource", { name: "audit", paused: false });
    const left = await app.request("trigger/saveSource", { name: "typo", source: null });
    assert.deepEqual(
      left.items.map(({ settings }) => settings),
      [{ kind: "schedule", cron: "0 8 * * *", text: "Audit." }],
    );
    const commentsIn = (all) => all.match(/\/\/.*|\/\*.*\*\//g);
    assert.deepEqual(commentsIn(app.readFile(file)), commentsIn(text));

    const check = (schedule) => app.request("trigger/checkSchedule", schedule);
    const { nextTimes } = await check({ cron: " 30 9 * * MON ", timezone: "Asia/Tokyo" });
    const days = nextTimes.map((at) => new Date(at).toUTCString().replace(/, .* (?=\d\d:)/, " "));
    assert.deepEqual(days, Array(3).fill("Mon 00:30:00 GMT"));
    assert.deepEqual((await check({ at: "2020-01-05T09:00" })).nextTimes, []);
    for (const [schedule, problem] of [
      [{ cron: "0 25 * * *" }, /not a cron expression.*hour/],
      [{ cron: "0 9 30 2 *" }, /never matches/],
      [{ cron: "0 9 * * *", timezone: "Paris" }, /not a time zone/],
      [{ at: "tomorrow" }, /not a date/],
      [{}, /either/],
    ])
      assert.match((await check(schedule)).problem, problem);
  });
});
