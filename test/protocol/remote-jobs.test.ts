import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
} from "node:fs";
import { connect as dial, createServer } from "node:net";
import { join } from "node:path";
import { safeUrl } from "../../shared/client/web-socket";
import { deleteJob, listJobs, pullJob, sendJob } from "../../shared/client/remote-job";
import { MAX_JOB_BYTES, JOB_CHUNK_BYTES } from "../../shared/features/remote-jobs/protocol";
import { byAgent, callTools, delegate, gate, say, startTiller } from "../support/tiller";
import { serverOf } from "../support/web-socket";
import { bash, editLine, lines, write } from "../support/work";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** The user's own server, and another with a home and a model of its own. */
async function startTwo({ model = [], ...options }) {
  const [app, far] = await Promise.all([
    startTiller({ git: true, ...options }),
    startTiller({ door: "WebSocket", model }),
  ]);
  const cwd = app.project;
  return {
    app,
    far,
    async send(more = {}) {
      const sent = await sendJob(app.client, far.client, { cwd, text: "Do it.", ...more });
      const { state } = await far.request("session/subscribe", { sessionId: sent.jobId, afterSeq: 0 });
      return { ...sent, workDir: state.workDir, home: state.job.home };
    },
    pull: (jobId, more = {}) => pullJob(app.client, far.client, { cwd, jobId, ...more }),
    review: async (sessionId) =>
      (await app.request("diff/get", { sessionId })).files.map(({ status, path }) => `${status} ${path}`),
    [Symbol.asyncDispose]: async () =>
      void (await Promise.all([app[Symbol.asyncDispose](), far[Symbol.asyncDispose]()])),
  };
}

describe("remote jobs", () => {
  it("sends the project as it is, and brings the changes into a review that keeps the user's edits", async () => {
    const large = randomBytes(JOB_CHUNK_BYTES + 1000);
    await using two = await startTwo({
      files: { "a.txt": lines(), "old.txt": "old", "gone.txt": "", "server.key": "k", ".gitignore": "built\n" },
      settings: { permissions: [{ toolName: "Bash", pattern: "touch *", behavior: "deny" }] },
      model: [
        callTools(bash("ls -A; git log --oneline | wc -l; git status --short; head -1 a.txt")),
        callTools(
          ...[editLine("a.txt", 10, "far"), bash("touch no"), write("tmp", "")],
          bash(
            "rm old.txt tmp; printf x >>large.bin; echo ls >run.sh; chmod +x run.sh; ln -s a.txt 链接; echo >built; echo >mine",
          ),
        ),
        say("Done."),
        ...[callTools(editLine("a.txt", 5, "later")), say("Done.")],
        ...[callTools(editLine("a.txt", 20, "clash")), say("Done.")],
      ],
    });
    const { app, far } = two;
    app.git("commit", "--allow-empty", "--message=More history");
    rmSync(app.path("gone.txt"));
    for (const [name, content] of Object.entries({
      "a.txt": lines({ 1: "uncommitted" }),
      "large.bin": large,
      ".env": "A=1",
      built: "",
      ".git/info/exclude": "mine\n",
    }))
      app.writeFile(name, content);
    const status = app.git("status", "--short");

    const { jobId, withheld, home } = await two.send({ permissionMode: "bypassPermissions" });
    assert.deepEqual(withheld, [".env", "server.key"]);
    const seen = (await far.nextEvent("tool.finished")).output.split("\n").map((line) => line.trim());
    assert.deepEqual(seen.toSorted(), [".git", ".gitignore", "1", "a.txt", "large.bin", "old.txt", "uncommitted"]);
    await far.nextEvent("tool.finished", ({ status }) => status === "denied");
    await far.nextEvent("turn.ended");

    // The user has gone on meanwhile.
    app.writeFile("a.txt", lines({ 1: "uncommitted", 15: "at home" }));
    app.git("gc", "--quiet", "--prune=now");
    const { sessionId, job } = await two.pull(jobId);
    assert.deepEqual([job.status, job.changedFiles], ["completed", 6]);
    assert.deepEqual(await two.review(sessionId), [
      "modified a.txt",
      "modified large.bin",
      "added mine",
      "deleted old.txt",
      "added run.sh",
      "added 链接",
    ]);
    assert.equal(app.git("status", "--short"), status);

    const inReview = join((await app.request("session/get", { sessionId })).state.workDir, "a.txt");
    const edits = { 1: "uncommitted", 10: "far", 20: "reviewer" };
    app.writeFile(inReview, lines(edits));
    const goOn = () =>
      far.request("turn/start", { sessionId: jobId, text: "More." }).then(() => far.nextEvent("turn.ended"));
    await goOn();
    const again = await two.pull(jobId);
    assert.deepEqual([again.sessionId, again.paths], [sessionId, ["a.txt"]]);
    await goOn();
    await assert.rejects(two.pull(jobId), {
      kind: "conflict",
      message: /a\.txt: you have changed it too, near line 20/,
    });
    assert.equal(app.readFile(inReview), lines({ ...edits, 5: "later" }));

    await app.request("diff/apply", { sessionId, confirm: true });
    assert.equal(app.readFile("a.txt"), lines({ ...edits, 5: "later", 15: "at home" }));
    assert.equal(sha256(readFileSync(app.path("large.bin"))), sha256(Buffer.concat([large, Buffer.from("x")])));
    assert.deepEqual(
      [
        app.exists("old.txt"),
        statSync(app.path("run.sh")).mode & 0o100,
        readlinkSync(app.path("链接")),
        app.readFile("server.key"),
      ],
      [false, 0o100, "a.txt", "k"],
    );

    const anew = await two.pull(jobId, { anew: true });
    const [listed] = await listJobs(app.client, far.client, { cwd: app.project });
    assert.notEqual(anew.sessionId, sessionId);
    assert.deepEqual([listed.jobId, listed.title, listed.reviewSessionId], [jobId, "Do it.", anew.sessionId]);

    const { blobId: piece } = await far.nextEvent("job.received");
    const { files } = await far.nextEvent("artifact.stored");
    await deleteJob(app.client, far.client, { cwd: app.project, jobId });
    for (const blobId of [piece, files[0].content.blobId])
      assert.equal((await far.refusal("blob/read", { blobId })).kind, "notFound");
    assert.equal(app.git("for-each-ref", "refs/tiller/jobs"), "");
    // The removal of the checkout has no event.
    while (existsSync(home)) await far.request("server/idle", {});
  });

  it("waits for each approval, and loses no logged work when the next worker has no checkout or a stale one", async () => {
    const append = (word) => callTools(bash(`echo ${word} >>log.txt; echo >${word}.txt`));
    await using two = await startTwo({
      files: { "log.txt": "" },
      model: byAgent({
        main: [
          append("one"),
          append("two"),
          callTools(delegate("helper")),
          append("four"),
          append("five"),
          say("Done."),
        ],
        helper: [append("three"), say("Done.")],
      }),
    });
    const { app, far } = two;
    const { jobId, workDir, home } = await two.send({ goal: { check: "test -f five.txt" } });
    const aside = join(far.base, "aside");
    async function allowAfter(changeWorker) {
      const { approvalId } = await far.nextEvent("approval.requested");
      await changeWorker();
      await far.request("approval/resolve", { approvalId, decision: "allow" });
    }

    await allowAfter(async () => {
      const [{ status, changedFiles }] = await listJobs(app.client, far.client, { cwd: app.project });
      assert.deepEqual([status, changedFiles, (await two.pull(jobId)).sessionId], ["waiting", 0, null]);
    });
    // The first worker keeps its checkout, with the half-done work of a call that was cut off.
    await allowAfter(() => {
      far.writeFile(join(workDir, "stray.txt"), "");
      renameSync(home, aside);
    });
    await allowAfter(() => {
      rmSync(home, { recursive: true });
      renameSync(aside, home);
    });
    await allowAfter(() => cpSync(workDir, aside, { recursive: true }));
    await allowAfter(() => {
      rmSync(workDir, { recursive: true });
      cpSync(aside, workDir, { recursive: true });
    });
    assert.equal((await far.nextEvent("goal.checked")).passed, true);
    await far.nextEvent("turn.ended");
    assert.match(JSON.stringify(far.model.requests.at(-1).messages), /moved to another host/);

    rmSync(home, { recursive: true });
    const { sessionId, paths } = await two.pull(jobId);
    assert.deepEqual(paths, ["five.txt", "four.txt", "log.txt", "one.txt", "three.txt", "two.txt"]);
    await app.request("diff/apply", { sessionId, confirm: true });
    assert.equal(app.readFile("log.txt"), "one\ntwo\nthree\nfour\nfive\n");
    assert.equal(existsSync(home), false);
  });

  it("refuses an artifact with a wrong hash, size or path, names the file, and writes nothing", async () => {
    await using app = await startTiller({ git: true, files: { "src/a.txt": "a", ".gitignore": "shared\n" } });
    const cwd = app.project;
    symlinkSync(app.base, app.path("up"));
    symlinkSync(app.base, app.path("shared"));
    const { jobId, pack } = await app.request("job/pack", { cwd });
    rmSync(app.path("up"));
    const file = (path, text = "x", stated = {}) => ({
      path,
      text,
      content: { mode: "file", size: text.length, sha256: sha256(text), blobId: "-", ...stated },
    });
    const link = (path, target) => file(path, target, { mode: "link" });
    async function refusalOf(files, more = {}) {
      files = [file("fine.txt"), ...files];
      for (const { path, text = "" } of files)
        await app.request("job/stage", { jobId, path, offset: 0, base64: btoa(text) });
      return app.refusal("job/import", {
        cwd,
        jobId,
        artifact: { artifactId: sha256(""), base: pack.tree, files, ...more },
      });
    }
    const everything = () => [
      readdirSync(app.base),
      readdirSync(cwd),
      app.git("status", "--short"),
      app.git("count-objects"),
    ];
    const before = everything();

    const cases = [
      [/SHA-256/, file("b.txt", "x", { sha256: sha256("y") })],
      [/size is stated as 2 bytes, and 1 arrived/, file("b.txt", "x", { size: 2 })],
      [/size is stated as 0 bytes/, file("b.txt", "x", { size: 0 })],
      [/listed twice/, file("fine.txt")],
      ...[join(app.base, "b.txt"), "C:b.txt", "\\\\host\\b.txt"].map((path) => [/absolute/, file(path)]),
      ...["../b.txt", "src/../../b.txt"].map((path) => [/has \.\./, file(path)]),
      [/has \.\./, { path: "../home/.gitconfig", content: null }],
      ...["..\\b.txt", "src\\a.txt"].map((path) => [/backslash/, file(path)]),
      ...["", "src//b", "./b", ".. /b"].map((path) => [/without a name/, file(path)]),
      [/control character/, file("a\0b")],
      ...[
        ".git/config",
        ".GiT/config",
        "src/.git",
        ".git. /config",
        "GIT~1/config",
        ".g\u200cit/config",
        ".git::$INDEX_ALLOCATION/config",
      ].map((path) => [/into \.git/, file(path)]),
      ...["up/b.txt", "UP/b.txt", "shared/b.txt"].map((path) => [/through the link/, file(path)]),
      [/through the link in/, link("in", "src"), file("in/b.txt")],
      [/not a folder/, file("src/a.txt/b.txt")],
      [/also a folder/, file("src")],
      [/never sent/, { path: "other.txt", content: null }],
      ...[app.base, "../..", "../.git/config", "..\\..", "../up/home", "../shared"].map((target) => [
        /outside/,
        link("src/out", target),
      ]),
      [/outside/, link("src/root", ".."), link("out", "src/root/..")],
      [/outside/, link("src/r", "x/y/z"), file("src/z"), link("out", "src/R/../../..")],
      [/circular link/, link("loop", "loop")],
    ];
    for (const [cause, ...files] of cases) {
      const { kind, conflicts, message } = await refusalOf(files);
      assert.deepEqual([kind, conflicts?.at(-1).path], ["badArtifact", files.at(-1).path], message);
      assert.match(message, cause);
    }
    assert.match((await refusalOf([])).message, /list of files does not have the hash/);
    assert.match((await refusalOf([], { base: "0".repeat(40) })).message, /other files than those that were sent/);
    assert.match((await refusalOf([file("huge", "x", { size: MAX_JOB_BYTES })])).message, /huge is over 32 MiB/);
    assert.deepEqual([everything(), (await app.request("session/list", {})).items], [before, []]);

    const { base64 } = await app.request("job/readPack", { jobId, offset: 0 });
    assert.match((await app.refusal("job/create", { jobId, pack: { ...pack, folder: "../.." } })).message, /has \.\./);
    await app.request("job/create", { jobId, pack: { ...pack, sha256: sha256("") } });
    assert.match((await app.refusal("job/upload", { jobId, offset: 1, base64 })).message, /Invalid upload chunk/);
    assert.match((await app.refusal("job/upload", { jobId, offset: 0, base64 })).message, /hash/);

    app.writeFile("film.mov", "");
    truncateSync(app.path("film.mov"), 50 * MAX_JOB_BYTES);
    assert.match((await app.refusal("job/pack", { cwd })).message, /over 100 MiB.*film\.mov/);
  });

  it("takes ws:// only for loopback", () => {
    for (const address of ["ws://127.0.0.1:1", "ws://LOCALHOST", "ws://[::1]:1", "wss://team.invalid"])
      safeUrl(address);
    for (const address of ["ws://team.invalid", "ws://127.0.0.1.invalid", "ws://localhost@team.invalid"])
      assert.throws(() => safeUrl(address), /unencrypted/);
    assert.throws(() => safeUrl("team.invalid"), /not a valid server address/);
  });

  it("tiller remote follows a goal across a cut connection, pulls it, and lists it", async () => {
    const { until, open } = gate();
    await using two = await startTwo({
      files: { "a.txt": "a" },
      model: [say("First."), { ...callTools(write("b.txt", "b"), bash("rm a.txt")), until }, say("Second.")],
    });
    const { app, far } = two;
    const { url: direct, token } = await serverOf(far);
    const sockets = [];
    const relay = createServer((socket) => {
      const onward = dial(Number(new URL(direct).port), "127.0.0.1");
      sockets.push(...[socket, onward].map((one) => one.on("error", () => undefined)));
      socket.pipe(onward).pipe(socket);
    }).unref();
    await once(relay.listen(0, "127.0.0.1"), "listening");
    const url = `ws://127.0.0.1:${relay.address().port}`;

    app.env.TILLER_TOKEN = "not-the-token";
    assert.match((await app.cli("remote", "list", url)).stderr, /refused the token/);
    app.env.TILLER_TOKEN = token;
    const running = app.cli(
      "remote",
      "run",
      url,
      "Write b.",
      "--until",
      "test -f b.txt",
      "--permission-mode",
      "acceptEdits",
    );
    await far.model.requested(2);
    for (const socket of sockets) socket.destroy();
    open();
    const { code, stdout, stderr } = await running;
    assert.deepEqual([code, stdout], [0, "First.\nSecond.\n"], stderr);
    assert.match(stderr, /Connected again[^]*no terminal to ask on[^]*goal complete\. Pulled 1 file/);

    const sessionId = /tiller apply (\S+)/.exec(stderr)[1];
    assert.deepEqual(await two.review(sessionId), ["added b.txt"]);
    const [list, pull] = await Promise.all([app.cli("remote", "list", url), app.cli("remote", "pull", url)]);
    assert.match(list.stdout, /^job-\w+ .* goal complete {2}1 file {2}Write b\.\n$/);
    assert.match(pull.stderr, new RegExp(`Nothing is new[^]*tiller diff ${sessionId}`));
    relay.close();
  });
});
