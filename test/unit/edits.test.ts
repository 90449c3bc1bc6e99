import fc from "fast-check";
import assert from "node:assert/strict";
import { replaceInFile } from "../../app-server/core/tools/replace";
import { mergeFile } from "../../app-server/core/files/merge";

const SEEDED = { seed: 2026, numRuns: 300 };
const anyText = fc.string({ unit: fc.constantFrom("a", "é", "😀", " ", "\t", "\n", "\r\n", "$&") });
const replaced = (source, find, replace, all = false) =>
  Buffer.from(replaceInFile("a.txt", Buffer.from(source), { find, replace, all }));

describe("replacing a passage", () => {
  it("changes no byte around it, whatever the file's encoding", () => {
    const bytes = fc.uint8Array().map((array) => Buffer.from(array.filter((byte) => byte !== 0x23)));
    const property = fc.property(bytes, bytes, (before, after) => {
      const around = (text) => Buffer.concat([before, Buffer.from(text), after]);
      assert.deepEqual(replaced(around("#old#"), "#old#", "$&"), around("$&"));
    });
    fc.assert(property, SEEDED);
  });

  it("finds a passage quoted with \\n among mixed line endings", () => {
    const property = fc.property(anyText, anyText, anyText, (before, passage, after) => {
      const quoted = `<${passage.replaceAll("\r\n", "\n")}>`;
      assert.equal(replaced(`${before}<${passage}>${after}`, quoted, "new").toString(), `${before}new${after}`);
    });
    fc.assert(property, SEEDED);
  });

  it("refuses a passage that repeats, unless all are meant", () => {
    assert.throws(() => replaced("a\nb\na\n", "a", "c"), /lines 1, 3/);
    assert.equal(replaced("a\nb\na\n", "a", "c", true).toString(), "c\nb\nc\n");
  });
});

describe("merging the agent's change into the user's file", () => {
  const file = (text) => ({ bytes: Buffer.from(text), mode: "file" });

  it("keeps both sides' lines, or reports a conflict", () => {
    const index = fc.integer({ min: 0, max: 11 });
    const property = fc.property(index, index, fc.constantFrom("\n", "\r\n"), (mine, theirs, ending) => {
      const version = (changes) =>
        file(Array.from({ length: 12 }, (_, line) => `${changes[line] ?? line}${ending}`).join(""));
      const merge = mergeFile(version({}), version({ [theirs]: "theirs" }), version({ [mine]: "mine" }));
      if (Math.abs(mine - theirs) <= 1) assert.ok(merge.conflict);
      else assert.deepEqual(Buffer.from(merge.content.bytes), version({ [mine]: "mine", [theirs]: "theirs" }).bytes);
    });
    fc.assert(property, SEEDED);
  });

  it("never deletes a file that the user changed, nor replaces one that they made", () => {
    assert.ok(mergeFile(file("a\n"), null, file("mine\n")).conflict);
    assert.ok(mergeFile(null, file("mine\n"), file("theirs\n")).conflict);
  });
});
