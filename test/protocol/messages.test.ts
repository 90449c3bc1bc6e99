import assert from "node:assert/strict";
import { gate, refuse } from "../support/model/script";
import { png } from "../support/samples";
import { callTool, say, startTiller } from "../support/tiller";

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
const lastMessage = (app) => app.events.findLast(({ type }) => type === "message.delivered").message;

describe("a message", () => {
  it("attaches the files, lines and folders that it mentions, and names the mentions that attach nothing", async () => {
    await using app = await startTiller({
      files: {
        "src/a.ts": numbered(30),
        "src/deep/b.ts": "",
        "src/.env": "TOKEN=a-long-secret-value-1234\n",
        "src/private.txt": "mine",
        "my notes.md": "Ship it.\n",
      },
      model: () => say("Seen."),
    });
    const { run } = await app.openSession({
      permissions: [{ toolName: "Read", pattern: "src/private.txt", behavior: "deny" }],
    });
    async function attachedBy(text, more = {}) {
      await run(text, { readsMentions: true, ...more });
      const { attachments, unmatchedMentions = [] } = lastMessage(app);
      const names = attachments.map(({ path, lines, isRefused }) => [path, lines, isRefused && "refused"]);
      return [
        ...names.map((parts) => parts.filter(Boolean).join(" ")),
        ...unmatchedMentions.map((name) => `no ${name}`),
      ];
    }

    assert.deepEqual(await attachedBy("(@src/a.ts:12), @src/a.ts#L20-L21 and @src/a.ts:3-2."), [
      "src/a.ts 12",
      "src/a.ts 20-21",
      "src/a.ts 2-3",
    ]);
    assert.deepEqual(app.model.lastUserText().match(/(?<=\tline )\d+/g), ["12", "20", "21", "2", "3"]);
    assert.deepEqual(await attachedBy("Look in @src/."), ["src/"]);
    assert.match(app.model.lastUserText(), /these files\.\)\na\.ts\ndeep\/b\.ts\n</);
    for (const text of ["@my notes.md, please", '@"my notes.md"', "@my\\ notes.md", "请看@my notes.md。"])
      assert.deepEqual(await attachedBy(text), ["my notes.md"], text);
    assert.deepEqual(await attachedBy("@src/a.ts's end", { attachments: [{ path: app.path("src/a.ts") }] }), [
      "src/a.ts",
    ]);
    assert.deepEqual(await attachedBy("@src/a.ts:99 @src/private.txt @tax a@b.c @...\n```\n@Override\n```"), [
      "src/a.ts refused",
      "src/private.txt refused",
      "no tax",
    ]);
    assert.deepEqual(await attachedBy("@src/a.ts", { readsMentions: false }), []);

    await attachedBy("@src/.env:1", { attachments: [{ path: ".env.local", text: "KEY=another-secret-value-5678" }] });
    assert.doesNotMatch(JSON.stringify([app.events, app.model.requests]), /secret-value/);
    const { folders } = await app.request("file/search", { cwd: app.project, query: "deep" });
    assert.deepEqual(folders, ["src/deep/"]);
  });

  it("can be an image alone, but not nothing", async () => {
    await using app = await startTiller({ model: [say("A square.")] });
    const { sessionId, run, state } = await app.openSession();
    assert.match((await app.refusal("turn/start", { sessionId, text: " " })).message, /the message is empty/);
    await run("", { attachments: [{ path: "shot.png", image: png(3, 3).toString("base64") }] });
    assert.equal(app.model.requests[0].messages.flatMap(({ images = [] }) => images).length, 1);
    assert.equal((await state()).title, "shot.png");
  });

  it("is never taken for a command that has worked", async () => {
    await using app = await startTiller({ model: [say("Hm.")] });
    await (await app.openSession()).run("/compcat");
    assert.match((await app.nextEvent("notice.added")).text, /no command `\/compcat`/);
    const { sessionId } = await app.request("router/open", {});
    for (const text of ["/review", "/goal ship it", "/clear"])
      assert.match(
        (await app.refusal("turn/start", { sessionId, text })).message,
        /does not work in this conversation/,
      );
  });
});

describe("a turn that has ended early", () => {
  async function retry(app, sessionId) {
    const { turnId } = await app.request("turn/retry", { sessionId });
    return app.nextEvent("turn.ended", (event) => event.turnId === turnId);
  }

  it("is retried with the same request, and with no words in the user's name", async () => {
    await using app = await startTiller({ model: [refuse(402, "No credit"), say("Here.")] });
    const { sessionId, run } = await app.openSession();
    await run("Hello.");
    assert.equal((await retry(app, sessionId)).status, "completed");
    assert.deepEqual(app.model.requests[1].messages, app.model.requests[0].messages);
    const { markdown } = await app.request("session/export", { sessionId });
    assert.deepEqual(markdown.match(/^> .*|Retry/gm), ["> Hello."]);
    assert.deepEqual(await app.request("turn/retry", { sessionId }), {});
  });

  it("continues after a stop in the middle of a reply, and so does its goal", async () => {
    await using app = await startTiller({ model: [say("Half of it", { until: gate().until }), say("The rest.")] });
    const { sessionId, start, state } = await app.openSession({ permissionMode: "bypassPermissions" });
    await start('/goal Write it --check "true"');
    await app.nextDelta();
    await app.request("turn/cancel", { sessionId });
    await app.nextEvent("turn.ended", ({ status }) => status === "cancelled");
    await retry(app, sessionId);
    assert.match(app.model.lastText(), /<message from="Tiller">.*pressed Retry/s);
    assert.equal((await state()).goal.status, "complete");
  });

  it("runs a slash command that has failed again", async () => {
    await using app = await startTiller({});
    const { sessionId, run } = await app.openSession();
    await run("/run nothing");
    assert.match((await retry(app, sessionId)).error.message, /no definition called "nothing"/);
  });

  it("leaves held messages, which can be sent by themselves", async () => {
    await using app = await startTiller({ model: [say("Half", { until: gate().until }), say("Both.")] });
    const { sessionId, start, state } = await app.openSession();
    await start("Begin.");
    await app.nextDelta();
    for (const text of ["One.", "Two."]) await app.request("turn/steer", { sessionId, text });
    await app.request("turn/cancel", { sessionId });
    await app.nextEvent("turn.ended");
    await app.request("message/sendHeld", { sessionId });
    await app.nextEvent("turn.ended");
    assert.match(app.model.lastText(), /Half\nOne\.\nTwo\.$/);
    assert.deepEqual((await state()).inbox, []);
  });
});

describe("a plan that the user edits", () => {
  it("is what the model is told and the export shows, whether it is accepted or sent back", async () => {
    const propose = callTool("ExitPlanMode", { plan: "1. Rewrite it all." });
    await using app = await startTiller({ model: [propose, propose, say("Done.")] });
    const { sessionId, start } = await app.openSession({ permissionMode: "plan" });
    await start("Plan it.");
    await app.answer("deny", { editedPlan: "1. Rewrite half." });
    await app.answer("allow", { editedPlan: "1. Fix one line." });
    await app.nextEvent("turn.ended");
    assert.match(
      app.model.lastText(),
      /their edit of the plan:\n\n1\. Rewrite half\..*replaces yours:\n\n1\. Fix one line\./s,
    );
    assert.match((await app.request("session/export", { sessionId })).markdown, /Fix one line/);
  });
});

describe("a search of one conversation", () => {
  it("finds what a reader sees, in results too, and nothing that was rewound", async () => {
    await using app = await startTiller({
      files: { "a.txt": "Tax rate\n" },
      model: [
        callTool("Read", { file_path: "a.txt" }),
        say("The **tax**\nrate (C++)."),
        say("Gone tax rate."),
        say("Ok."),
      ],
    });
    const { sessionId, run } = await app.openSession();
    await run("Which TAX RATE? The tax rate.");
    await run("More.");
    const { items: checkpoints } = await app.request("checkpoint/list", { sessionId });
    const { checkpointId } = checkpoints.at(-1);
    await app.request("checkpoint/restore", { checkpointId, scope: "conversation", confirm: true });
    await run("Last.");

    const find = async (query, beforeSeq) => (await app.request("session/find", { sessionId, query, beforeSeq })).items;
    const found = await find("tax rate");
    assert.deepEqual(
      found.map(({ count }) => count),
      [2, 1, 1],
    );
    assert.deepEqual(await find("tax rate", found[2].seq), found.slice(0, 2));
    assert.deepEqual(await find("(c++)"), found.slice(2));
    const { events } = await app.request("session/events", { sessionId });
    assert.deepEqual(await app.request("session/events", { sessionId, afterSeq: 1 }), { events: events.slice(1) });
  });
});
