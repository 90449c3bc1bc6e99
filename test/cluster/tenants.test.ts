import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { WebSocket } from "ws";
import * as z from "zod";
import { uploadJob } from "../../shared/client/remote-job";
import { methods } from "../../shared/protocol/methods";
import { query } from "../support/postgres";
import { startTeam } from "../support/team";
import { callTool, callTools, say } from "../support/tiller";
import { openSocket } from "../support/web-socket";

const MARK = "sparrow7";
const HASH = "0".repeat(64);

/** The least that a schema takes, or all of it. `known` gives a field's value by its name. */
function valueFor(schema, known, isFull: boolean, name = "") {
  if (name in known && [undefined, typeof known[name]].includes(schema.type)) return known[name];
  if (schema.anyOf ?? schema.oneOf) return valueFor((schema.anyOf ?? schema.oneOf)[0], known, isFull, name);
  if (schema.enum || "const" in schema) return schema.enum?.[0] ?? schema.const;
  if (schema.type === "array") return [valueFor(schema.items ?? {}, known, isFull, name.replace(/s$/, ""))];
  if (schema.type !== "object")
    return { boolean: true, integer: Math.max(1, schema.minimum ?? 1), number: 1 }[schema.type] ?? "x";
  const fields = Object.entries(schema.properties ?? {}).filter(
    ([key]) => schema.required?.includes(key) || (isFull && (key in known || key === "confirm")),
  );
  return Object.fromEntries(fields.map(([key, inner]) => [key, valueFor(inner, known, isFull, key)]));
}

describe("tenants", function () {
  this.timeout(120_000);

  it("are not crossed by any method of the table", async () => {
    const work = callTools(
      ["Write", { file_path: "notes.txt", content: MARK }],
      ["ProposeMemory", { content: `The bird is ${MARK}.` }],
      ["Bash", { command: `echo ${MARK} > mark.txt` }],
    );
    await using team = await startTeam({
      files: { "secret.txt": MARK },
      git: true,
      model: ({ messages }) => (messages.some(({ text }) => text.includes(`keep ${MARK}`)) ? work : say("Words.")),
    });
    const [acme, rival] = await Promise.all([team.addTenant("acme"), team.addTenant("rival"), team.addWorker()]);
    const folder = join(team.base, "rival");
    mkdirSync(folder);
    await Promise.all([acme.pair("laptop"), acme.pair("desktop"), rival.pair("laptop", { folder })]);
    const owner = await acme.open("laptop");
    const { sessionId, start } = await owner.openSession({ permissionMode: "acceptEdits" });
    const { turnId, messageId } = await start(`keep ${MARK}`);
    const { approvalId, callId } = await owner.nextEvent("approval.requested");
    const [{ after }] = (await owner.request("diff/get", { sessionId })).files;
    const hosted = await acme.open();
    const { jobId } = await uploadJob(owner.client, hosted.client, { cwd: team.project });
    const { events } = await hosted.request("session/events", { sessionId: jobId });
    const { blobId } = events.find(({ type }) => type === "job.received");
    const known = {
      ...{
        sessionId,
        turnId,
        messageId,
        approvalId,
        callId,
        taskId: sessionId,
        runId: sessionId,
        jobId,
        blobId,
        artifactId: HASH,
        sha256: HASH,
        tree: HASH,
        base: HASH,
      },
      ...{
        cwd: team.project,
        project: team.project,
        folder: team.project,
        path: team.path("secret.txt"),
        name: "desktop",
      },
      contentId: after,
      after,
      proposalId: (await owner.request("proposal/list", {})).items[0].proposalId,
      checkpointId: (await owner.request("checkpoint/list", { sessionId })).items[0].checkpointId,
    };

    const stored = async () => {
      const url = team.env.TILLER_DATABASE_URL;
      const tables = await query(
        url,
        "select table_name from information_schema.columns where table_schema = 'tiller' and column_name = 'tenant'",
      );
      const rowsOf = ({ table_name }) =>
        query(url, `select t::text from ${table_name} t where tenant like 'acme%' order by 1`);
      return [await Promise.all(tables.map(rowsOf)), team.git("status", "--porcelain"), team.readFile("notes.txt")];
    };
    const before = await stored();
    await assert.rejects(rival.open("desktop"), /404/);
    for (const stranger of [await rival.open("laptop"), await rival.open()]) {
      const untried = [];
      // These two would make a session of the stranger's own under the known id, so they come last.
      const makes = ([name]) => Number(["session/create", "job/create"].includes(name));
      for (const [method, { params }] of Object.entries(methods).sort((a, b) => makes(a) - makes(b))) {
        const schema = z.toJSONSchema(params, { io: "input", metadata: z.registry() });
        const tries = [false, true].map((isFull) => valueFor(schema, known, isFull));
        if (!tries.some((sent) => params.safeParse(sent).success)) untried.push(method);
        for (const sent of tries) {
          const answer = await stranger.client.request(method as never, sent as never).catch((error) => error.message);
          assert.doesNotMatch(JSON.stringify(answer), new RegExp(`${MARK}|"base64"`), method);
        }
      }
      assert.deepEqual(untried, []);
      assert.doesNotMatch(JSON.stringify([stranger.events, stranger.deltas]), new RegExp(MARK));
    }
    assert.deepEqual(await stored(), before);
    await owner.request("approval/resolve", { approvalId, decision: "deny" });
  });

  it("run commands on a worker's host only confined, with none of the operator's files or variables", async () => {
    const team = await startTeam({
      model: [
        () =>
          callTools(
            ["Bash", { command: `pwd; env; ls ${team.home} ${team.project}` }],
            ["Read", { file_path: team.path("a.txt") }],
          ),
        say("Done."),
      ],
      files: { "a.txt": MARK },
    });
    const [acme] = await Promise.all([team.addTenant("acme"), team.addWorker()]);
    const app = await acme.open();
    assert.equal((await app.refusal("session/create", { cwd: team.project })).kind, "folderMissing");
    await (await app.openSession({ cwd: undefined, permissionMode: "bypassPermissions" })).run("look");
    const [shell, read] = team.model.requests[1].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    assert.match(shell, /^\/workspace\/scratch\n[^]*No such file[^]*No such file/);
    assert.doesNotMatch(shell + read, new RegExp(`${MARK}|postgres:|API_KEY`));
    assert.ok(!team.model.requests[0].tools.includes("WebFetch"));

    const source = { kind: "files", project: "/workspace" } as const;
    await assert.rejects(app.request("trigger/saveSource", { name: "all", source }), { kind: "forbidden" });
    await assert.rejects(app.request("server/drain", {}), { kind: "forbidden" });
    await assert.rejects(app.request("provider/save", { name: "anthropic", model: "x" }), { kind: "forbidden" });
  });

  it("lose their connections with their tokens, which are stored as hashes", async () => {
    await using team = await startTeam();
    const acme = await team.addTenant("acme", "--machines", "1");
    const machine = await acme.pair("laptop");
    const app = await acme.open();
    assert.equal((await app.refusal("machine/pair", { name: "second" })).kind, "limit");
    assert.ok(!JSON.stringify(await query(team.env.TILLER_DATABASE_URL, "select * from tokens")).includes(acme.token));
    await assert.rejects(openSocket(`${team.server.url}/machine`, acme.token), /401/);

    const ended = once(machine.child, "close");
    await app.request("machine/revoke", { name: "laptop" });
    assert.notEqual((await ended)[0], 0);
    assert.match(machine.said(), /revoked/);
    assert.deepEqual((await app.request("machine/list", {})).items, []);

    const { code } = await app.request("machine/pair", { name: "laptop" });
    const [old, user] = [
      [code, "/machine"],
      [acme.token, ""],
    ].map(([token, path]) => new WebSocket(team.server.url + path, { headers: { authorization: `Bearer ${token}` } }));
    old.on("open", () => old.send('{"protocol": 0}'));
    await Promise.all([
      once(user, "open"),
      once(old, "close").then(([, reason]) => assert.match(String(reason), /another protocol/)),
    ]);
    const [[, reason]] = await Promise.all([once(user, "close"), team.operate("revoke", acme.id)]);
    assert.match(String(reason), /revoked/);
    await assert.rejects(acme.open(), /401/);
  });

  it("stop at their cap, whichever machine has spent it", async () => {
    await using team = await startTeam({ model: [say("One."), say("Other.")] });
    const [acme, rival] = await Promise.all([
      team.addTenant("acme", "--tokens", "1"),
      team.addTenant("rival"),
      team.addWorker(),
    ]);
    await acme.pair("laptop");
    const run = async (app, cwd?) => (await app.openSession({ cwd })).run("hi");
    assert.equal((await run(await acme.open("laptop"), team.project)).status, "completed");
    assert.match((await run(await acme.open())).error.message, /cap of 1 tokens.*operator/);
    assert.equal((await run(await rival.open())).status, "completed");
  });

  it("have their schedules fired by a worker, and their unsaved buffers read by one", async () => {
    await using team = await startTeam({
      files: { "a.txt": "saved\n" },
      git: true,
      model: [callTool("Read", { file_path: "a.txt" }), say("Done.")],
    });
    const [acme] = await Promise.all([team.addTenant("acme"), team.addWorker()]);
    await acme.pair("laptop");
    const app = await acme.open("laptop");
    await app.client.attachEditor({ "editor/read": async () => ({ unsaved: { text: "unsaved\n", version: "1" } }) });
    const { sessionId } = await app.openSession();
    await app.request("thread/subscribe", { sessionId, threadId: "nightly" });
    const at = new Date(Date.now() - 1000).toISOString();
    const source = { kind: "schedule", project: team.project, at, text: "Read it", burstSeconds: 0 } as const;
    await app.request("trigger/saveSource", { name: "nightly", source });
    assert.match((await app.nextEvent("tool.finished")).output, /unsaved/);
    await app.nextEvent("turn.ended");
  });

  it("have their unsaved text held to the terms of a read-only machine", async () => {
    const edit = ["Edit", { file_path: "a.txt", old_string: "unsaved", new_string: "changed" }] as [string, unknown];
    await using team = await startTeam({
      files: { "a.txt": "saved\n" },
      model: [callTools(edit, ["Read", { file_path: "../outside.txt" }]), say("Done.")],
    });
    const [acme] = await Promise.all([team.addTenant("acme"), team.addWorker()]);
    await acme.pair("laptop", { flags: ["--read-only", "--commands", "off"] });
    const app = await acme.open("laptop");
    const written = [];
    await app.client.attachEditor({
      "editor/read": async () => ({ unsaved: { text: "unsaved\n", version: "1" } }),
      "editor/write": async ({ text }) => ({ isApplied: written.push(text) > 0 }),
    });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    const [edited, outside] = app.events.filter(({ type }) => type === "tool.finished");
    assert.match(edited.output, /owner does not let/);
    assert.deepEqual([written, outside.status], [[], "error"]);
  });
});
