// These hold on any disk, and matter on those of Windows and macOS, which mostly ignore letter case.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bash, lines, MANY, startWork } from "../support/work";

/** Each file as the disk spells it, with its first line. */
function treeOf(folder) {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => !/^(\.git|many)/.test(path) && statSync(join(folder, path)).isFile())
    .map((path) => `${path.replaceAll("\\", "/")}: ${readFileSync(join(folder, path), "utf8").split("\n")[0]}`)
    .sort();
}

// Not every such disk can do it in one step.
const move = (from, to) => bash(`mv ${from} between && mv between ${to}`);
function gitMove({ git, workDir }, from, to) {
  git("-C", workDir, "mv", from, "between");
  git("-C", workDir, "mv", "between", to);
}

const FILES = { "cart.ts": lines(), "ui/row.ts": "row\n" };
const BEFORE = ["cart.ts: line 1.", "ui/row.ts: row"];
const RENAMES = {
  "a file": { from: "cart.ts", to: "Cart.ts", after: ["Cart.ts: line 1.", "ui/row.ts: row"] },
  "a folder": { from: "ui", to: "UI", after: ["UI/row.ts: row", "cart.ts: line 1."] },
};

for (const [what, { from, to, after }] of Object.entries(RENAMES)) {
  describe(`when only the letter case changes in the name of ${what}`, () => {
    for (const [size, more] of Object.entries({ small: {}, large: MANY })) {
      it(`a restore takes it back, and can be undone, in a ${size} project`, async () => {
        await using app = await startWork({ files: { ...FILES, ...more } });
        await app.act(move(from, to));
        const { undoCheckpointId } = await app.restore(0);
        assert.deepEqual(treeOf(app.project), BEFORE);
        await app.restore(undoCheckpointId);
        assert.deepEqual(treeOf(app.project), after);
      });
    }

    it("a review in place can discard it", async () => {
      await using app = await startWork({ files: FILES });
      await app.act(move(from, to));
      await app.request("diff/discard", app.sure);
      assert.deepEqual(treeOf(app.project), BEFORE);
    });

    it("an apply brings it from a worktree, its undo takes it back, and a discard drops it", async () => {
      await using app = await startWork({ files: FILES, git: true, session: { autoWorktree: true } });
      gitMove(app, from, to);
      await app.request("diff/apply", app.sure);
      assert.deepEqual([treeOf(app.project), await app.changes()], [after, []]);
      await app.request("diff/undo", app.sure);
      assert.deepEqual(treeOf(app.project), BEFORE);
      await app.request("diff/discard", app.sure);
      assert.deepEqual([treeOf(app.workDir), await app.changes()], [BEFORE, []]);
    });
  });
}

describe("a file whose name is given another letter case", () => {
  it("keeps the user's later edit, as a restore is refused", async () => {
    await using app = await startWork({ files: FILES });
    await app.act(move("cart.ts", "Cart.ts"));
    app.writeFile("Cart.ts", "mine\n");
    await assert.rejects(app.restore(0), /Cart\.ts: it would be deleted, and you have changed it/);
    assert.deepEqual(treeOf(app.project), ["Cart.ts: mine", "ui/row.ts: row"]);
  });

  it("keeps the name that the user gave it between two commands", async () => {
    await using app = await startWork({ files: { ...FILES, ...MANY } });
    await app.act(bash("touch many/new"));
    renameSync(app.path("cart.ts"), app.path("between"));
    renameSync(app.path("between"), app.path("Cart.ts"));
    await app.act(bash("echo agent > Cart.ts"));
    await app.restore(0);
    assert.deepEqual(treeOf(app.project), ["Cart.ts: line 1.", "ui/row.ts: row"]);
  });

  it("takes the user's edit along when it is applied", async () => {
    await using app = await startWork({ files: FILES, git: true, session: { autoWorktree: true } });
    gitMove(app, "cart.ts", "Cart.ts");
    writeFileSync(app.inWork("Cart.ts"), lines({ 20: "agent" }));
    app.writeFile("cart.ts", lines({ 1: "mine" }));
    await app.request("diff/apply", app.sure);
    assert.deepEqual(treeOf(app.project), ["Cart.ts: mine", "ui/row.ts: row"]);
    assert.equal(app.readFile("Cart.ts"), lines({ 1: "mine", 20: "agent" }));
  });
});

describe("a script that cannot be executable on the user's disk", () => {
  it("is deleted by an apply all the same", async () => {
    await using app = await startWork({ files: { ...FILES, "run.sh": "make\n" }, git: true });
    app.git("config", "core.filemode", "false");
    app.git("update-index", "--chmod=+x", "run.sh");
    app.git("commit", "--quiet", "--message=Make it executable");
    const session = await app.open({ autoWorktree: true });
    await session.act(bash("rm run.sh"));
    await app.request("diff/apply", session.sure);
    assert.deepEqual(treeOf(app.project), BEFORE);
  });
});
