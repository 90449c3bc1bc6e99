import assert from "node:assert/strict";
import { chmodSync, renameSync, rmSync } from "node:fs";
import { say } from "../support/tiller";
import { bash, edit, editLine, lines, startWork, write } from "../support/work";

async function inPlace(files, more = {}) {
  const app = await startWork({ files, git: true, aside: () => say("Name the lines"), ...more });
  return {
    ...app,
    commit: (params = {}) => app.request("branch/commit", { ...app.sure, message: "Change", ...params }),
    refused: (params = {}) => app.refusal("branch/commit", { ...app.sure, message: "Change", ...params }),
    previewCommit: (params = {}) => app.request("branch/preview", { sessionId: app.sessionId, ...params }),
    stored: (name) => `${app.git("show", name)}\n`,
    hook(name, script) {
      app.writeFile(`.git/hooks/${name}`, `#!/bin/sh\n${script}\n`);
      chmodSync(app.path(`.git/hooks/${name}`), 0o755);
    },
  };
}

describe("committing in the user's own folder", () => {
  it("takes the chat's hunks, kept or not, and leaves the user's edits and staged work as they were", async () => {
    await using app = await inPlace({
      "a.txt": lines(),
      "gone.txt": "x\n",
      "old.txt": lines(),
      ".gitignore": "*.tmp\n",
    });
    app.writeFile("a.txt", lines({ 1: "staged" }));
    app.writeFile("staged.txt", "staged\n");
    app.git("add", "--all");
    await app.act(
      ...[5, 10, 15].map((number) => editLine("a.txt", number, `agent ${number}`)),
      write("new.txt", "new\n"),
      write("notes.tmp", "ignored\n"),
      bash("rm gone.txt; mv old.txt moved.txt"),
    );
    const [first, , third] = await app.hunkIds();
    await app.request("diff/apply", { ...app.sure, hunkIds: [first] });
    await app.request("diff/discard", { ...app.sure, hunkIds: [third] });
    const agents = { 5: "agent 5", 10: "agent 10" };
    const working = lines({ 1: "staged", 6: "beside it", ...agents });
    app.writeFile("a.txt", working);

    const { files, tree, warning } = await app.previewCommit();
    assert.deepEqual(
      files.map(({ path, status }) => `${path} ${status}`),
      ["a.txt modified", "gone.txt deleted", "moved.txt renamed", "new.txt added"],
    );
    assert.match(warning, /notes\.tmp/);
    const side = await app.request("diff/read", { sessionId: app.sessionId, path: "a.txt", contentId: files[0].after });
    assert.equal(side.text, lines(agents));

    const snapshot = () => [app.git("rev-parse", "HEAD"), app.git("ls-files", "--stage"), app.readFile("a.txt")];
    const before = snapshot();
    app.hook("pre-commit", "git diff --cached --name-only; exit 1");
    assert.match((await app.refused()).message, /failed\.\na\.txt\ngone\.txt\nmoved\.txt\nnew\.txt/);
    assert.equal((await app.refused({ ifTree: "0".repeat(40) })).kind, "conflict");
    assert.deepEqual(snapshot(), before);

    app.hook("pre-commit", "true");
    await app.commit({ ifTree: tree });
    assert.deepEqual(
      [app.stored("HEAD:a.txt"), app.stored(":a.txt"), app.readFile("a.txt")],
      [lines(agents), lines({ 1: "staged", ...agents }), working],
    );
    assert.equal(app.git("status", "--porcelain"), "MM a.txt\nA  staged.txt");
    assert.deepEqual(
      (await app.changes()).map(({ path }) => path),
      ["notes.tmp"],
    );
    assert.equal((await app.refused()).kind, "notFound");

    await app.act(edit("a.txt", "agent 10", "again"));
    await app.commit();
    assert.equal(app.stored("HEAD:a.txt"), lines({ 5: "agent 5", 10: "again" }));
  });

  it("takes a hunk that the editor's undo had brought back before its discard was undone", async () => {
    await using app = await inPlace({ "a.txt": lines() });
    await app.act(editLine("a.txt", 5, "five"), editLine("a.txt", 15, "fifteen"));
    const both = app.readFile("a.txt");
    await app.request("diff/discard", { ...app.sure, hunkIds: (await app.hunkIds()).slice(1) });
    app.writeFile("a.txt", both);
    await app.request("diff/undo", app.sure);
    await app.commit();
    assert.equal(app.stored("HEAD:a.txt"), both);
  });

  it("takes lines that are mixed with the user's only when asked, and none of their others even then", async () => {
    await using app = await inPlace({ "a.txt": lines(), "b.txt": lines(), "c.txt": lines(), "d.txt": lines() });
    app.writeFile("a.txt", lines({ 2: "mine", 19: "private" }));
    app.writeFile("c.txt", lines({ 2: "mine" }));
    await app.act(
      edit("a.txt", "mine", "built on mine"),
      editLine("b.txt", 2, "agent"),
      editLine("d.txt", 2, "agent"),
      bash("mv c.txt e.txt"),
    );
    app.writeFile("b.txt", lines({ 2: "agent, corrected", 19: "private" }));
    app.writeFile("d.txt", lines({ 19: "private" }));
    const { files, mixed } = await app.previewCommit();
    assert.deepEqual([files, mixed], [[], ["a.txt", "b.txt", "c.txt", "e.txt"]]);
    assert.equal((await app.refused()).kind, "confirmationRequired");
    await app.commit({ includeBrought: true });
    assert.deepEqual(
      ["a", "b", "d"].map((name) => app.stored(`HEAD:${name}.txt`)),
      [lines({ 2: "built on mine" }), lines({ 2: "agent, corrected" }), lines()],
    );
  });

  it("leaves out another chat's hunks, works from a subfolder, and names what a hook has added", async () => {
    await using app = await inPlace({ "src/a.txt": lines() });
    const other = await app.open({ cwd: app.path("src") });
    await app.act(editLine("src/a.txt", 2, "first chat"));
    await other.act(editLine("a.txt", 9, "line 9.\ndebug"));
    await app.request("branch/commit", { ...other.sure, message: "Debug" });
    assert.equal(app.stored("HEAD:src/a.txt"), lines({ 9: "line 9.\ndebug" }));

    await other.act(edit("a.txt", "debug\n", ""));
    assert.deepEqual((await app.request("branch/status", { sessionId: other.sessionId })).uncommitted, ["src/a.txt"]);
    app.hook("pre-commit", "git add src/a.txt");
    const { warning } = await app.request("branch/commit", { ...other.sure, message: "No debug" });
    assert.match(warning, /A hook changed .* src\/a\.txt/);
    assert.equal(app.git("status", "--porcelain"), "");
  });

  it("stores line ends as git would", async () => {
    const crlf = (changes) => lines(changes).replaceAll("\n", "\r\n");
    await using app = await inPlace({ "converted.txt": lines(), "as-is.txt": crlf() });
    app.git("config", "core.autocrlf", "input");
    for (const name of ["converted.txt", "as-is.txt"]) app.writeFile(name, crlf({ 19: "mine" }));
    await app.act(editLine("converted.txt", 2, "agent"), editLine("as-is.txt", 2, "agent"));
    await app.commit();
    assert.equal(app.git("diff", "--numstat", "HEAD^", "HEAD"), "1\t1\tas-is.txt\n1\t1\tconverted.txt");
  });

  it("makes a branch's first commit, and none during a merge or outside a repository", async () => {
    await using app = await inPlace({ "mine.txt": "mine\n" });
    app.git("checkout", "--quiet", "--orphan", "fresh");
    await app.act(write("new.txt", "new\n"));
    app.writeFile(".git/MERGE_HEAD", app.git("rev-parse", "main"));
    assert.match((await app.refused()).message, /merge is in progress/);
    rmSync(app.path(".git/MERGE_HEAD"));
    const { message } = await app.request("branch/draft", { sessionId: app.sessionId, for: "commit" });
    await app.commit({ message });
    assert.deepEqual(
      [app.git("log", "--format=%s", "--name-only"), app.git("status", "--porcelain")],
      ["Name the lines\n\nnew.txt", "A  mine.txt"],
    );
    renameSync(app.path(".git"), app.path("../old.git"));
    assert.equal((await app.refused()).kind, "notGitRepository");
  });
});
