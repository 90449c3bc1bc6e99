import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { callTool, say, startTiller } from "../support/tiller";

const lines = (changes = {}) =>
  Array.from({ length: 20 }, (_, index) => `${changes[index + 1] ?? index + 1}\n`).join("");

/** A worktree session in which the agent has run `command`. */
async function afterCommand(files, command) {
  const app = await startTiller({ files, git: true, model: [callTool("Bash", { command }), say("Done.")] });
  const session = await app.openSession({ autoWorktree: true, permissionMode: "bypassPermissions" });
  await session.run("go");
  const { sessionId } = session;
  const changes = async () => (await app.request("diff/get", { sessionId })).files;
  return { ...app, ...session, changes, apply: { sessionId, confirm: true } };
}

describe("worktrees", () => {
  it("lists and applies added, changed, deleted, binary and committed files, and stages nothing", async () => {
    await using app = await afterCommand(
      { "a.txt": "a\n", "gone.txt": "x\n", "run.sh": "true\n" },
      "echo b >> a.txt; git commit -qam more; rm gone.txt; echo new > 'né w.txt'; printf '\\0\\1' > logo.bin; chmod +x run.sh",
    );
    const files = await app.changes();
    assert.deepEqual(
      files.map(({ path, status, added, removed, binary }) => [path, status, added, removed, binary]),
      [
        ["a.txt", "modified", 1, 0, false],
        ["gone.txt", "deleted", 0, 1, false],
        ["logo.bin", "added", 0, 0, true],
        ["né w.txt", "added", 1, 0, false],
        ["run.sh", "modified", 0, 0, false],
      ],
    );
    const side = async (contentId) =>
      (await app.request("diff/read", { sessionId: app.sessionId, path: "a.txt", contentId })).text;
    assert.deepEqual([await side(files[0].before), await side(files[0].after)], ["a\n", "a\nb\n"]);
    assert.equal(app.git("status", "--porcelain"), "");

    await app.request("diff/apply", app.apply);
    assert.deepEqual(
      [app.readFile("a.txt"), app.exists("gone.txt"), app.readFile("né w.txt")],
      ["a\nb\n", false, "new\n"],
    );
    assert.deepEqual([...readFileSync(app.path("logo.bin"))], [0, 1]);
    assert.ok(statSync(app.path("run.sh")).mode & 0o100);
    assert.deepEqual(
      [app.git("diff", "--cached"), app.git("branch", "--show-current"), await app.changes()],
      ["", "main", []],
    );
  });

  it("merges with the user's own change to the same file", async () => {
    await using app = await afterCommand({ "a.txt": lines() }, "perl -pi -e 's/^2$/agent/' a.txt");
    app.writeFile("a.txt", lines({ 19: "mine" }));
    await app.request("diff/apply", app.apply);
    assert.equal(app.readFile("a.txt"), lines({ 2: "agent", 19: "mine" }));
  });

  it("changes nothing when one file clashes or has unsaved edits", async () => {
    await using app = await afterCommand({ "a.txt": "a\n", "b.txt": "b\n" }, "echo agent | tee a.txt b.txt");
    const unsaved = await app.refusal("diff/apply", { ...app.apply, unsavedPaths: [app.path("b.txt")] });
    assert.match(unsaved.message, /b\.txt: it has unsaved edits/);
    app.writeFile("b.txt", "mine\n");
    const clash = await app.refusal("diff/apply", app.apply);
    assert.deepEqual([clash.kind, clash.conflicts.map(({ path }) => path)], ["conflict", ["b.txt"]]);
    assert.deepEqual([app.readFile("a.txt"), app.readFile("b.txt")], ["a\n", "mine\n"]);
  });

  it("applies the hunks that were reviewed, and refuses them once they have changed", async () => {
    await using app = await afterCommand({ "a.txt": lines() }, "perl -pi -e 's/^(2|19)$/agent/' a.txt");
    const [first, second] = (await app.changes())[0].hunks.map(({ hunkId }) => hunkId);
    await app.request("diff/apply", { ...app.apply, hunkIds: [first] });
    assert.equal(app.readFile("a.txt"), lines({ 2: "agent" }));

    app.writeFile(join(app.workDir, "a.txt"), lines({ 2: "agent", 19: "unseen" }));
    assert.equal((await app.refusal("diff/apply", { ...app.apply, hunkIds: [second] })).kind, "conflict");
  });

  it("applies and discards only with a confirmation", async () => {
    await using app = await afterCommand({ "a.txt": "a\n" }, "echo agent | tee a.txt new.txt");
    const { sessionId } = app;
    for (const method of ["diff/apply", "diff/discard"]) {
      assert.equal((await app.refusal(method, { sessionId })).kind, "confirmationRequired");
    }
    app.writeFile("a.txt", "mine\n");
    assert.deepEqual((await app.request("diff/discard", { sessionId, confirm: true })).paths, ["a.txt", "new.txt"]);
    assert.deepEqual([await app.changes(), app.readFile("a.txt")], [[], "mine\n"]);
  });

  it("keeps the file tools out of the user's checkout", async () => {
    await using app = await startTiller({
      files: { "a.txt": "a\n" },
      git: true,
      model: [() => callTool("Write", { file_path: app.path("a.txt"), content: "agent\n" }), say("Done.")],
    });
    const { run, workDir } = await app.openSession({ autoWorktree: true, permissionMode: "bypassPermissions" });
    await run("go");
    assert.equal(app.readFile("a.txt"), "a\n");
    assert.ok(app.model.lastToolResult().includes(join(workDir, "a.txt")));
  });

  it("works in the same subfolder, and counts the uncommitted files that it starts without", async () => {
    await using app = await startTiller({ files: { "web/a.txt": "a\n" }, git: true });
    app.writeFile("draft.txt", "");
    const { workDir, state } = await app.openSession({ cwd: app.path("web"), autoWorktree: true });
    const { worktree } = await state();
    assert.deepEqual([workDir, worktree.leftBehind], [join(worktree.path, "web"), 1]);
    assert.ok(app.git("branch", "--list").includes(worktree.branch));
  });

  it("says so outside a git repository, and offers to work in place", async () => {
    await using app = await startTiller();
    const error = await app.refusal("session/create", { cwd: app.project, autoWorktree: true });
    assert.equal(error.kind, "notGitRepository");
    assert.match(error.message, /work in place/);
    const { sessionId } = await app.openSession();
    assert.equal((await app.refusal("diff/get", { sessionId })).kind, "noWorktree");
  });
});
