import { structuredPatch } from "diff";
import fc from "fast-check";
import assert from "node:assert/strict";
import { applyHunks } from "../../app-server/core/tools/patch/apply-hunks";
import { parsePatch } from "../../app-server/core/tools/patch/parse";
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

describe("applying the hunks of a patch", () => {
  function patched(source, body) {
    const [{ hunks }] = parsePatch(`*** Begin Patch\n*** Update File: a.txt\n${body}\n*** End Patch`);
    return Buffer.from(applyHunks("a.txt", Buffer.from(source), hunks)).toString();
  }
  const twins = "class A:\n  def f():\n    pass\nclass B:\n  def f():\n    pass\n";

  const cases = {
    "a first hunk with no @@": ["a\nb\n", " a\n-b\n+c", "a\nc\n"],
    "nested anchors": [twins, "@@ class B:\n@@   def f():\n-    pass\n+    go()", twins.replace(/pass\n$/, "go()\n")],
    "an anchor that is also the first line": [
      twins,
      "@@ class B:\n class B:\n+  x = 1",
      twins.replace("B:", "B:\n  x = 1"),
    ],
    "two hunks under one anchor": ["f:\na\nb\nc\n", "@@ f:\n-a\n+A\n@@ f:\n-c\n+C", "f:\nA\nb\nC\n"],
    "new lines below an anchor": ["a\nb\n", "@@ a\n+x", "a\nx\nb\n"],
    "new lines with no place": ["a\n", "@@\n+x", "a\nx\n"],
    "an empty file": ["", "@@\n+x", "x\n"],
    "the end of the file": ["a\nb\na\n", "@@\n-a\n+x\n*** End of File", "a\nb\nx\n"],
    "equal hunks for each of two places": ["a\nb\na\n", "@@\n-a\n+1\n@@\n-a\n+2", "1\nb\n2\n"],
    "hunks out of order": ["a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n"],
    "hunks that share a line": ["a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"],
    "the line numbers of a unified diff": ["a\nb\n", "@@ -7,2 +7,2 @@\n a\n-b\n+c", "a\nc\n"],
    "an empty line without its space": ["a\n\nb\n", " a\n\n-b\n+c\n", "a\n\nc\n"],
    "a BOM, CRLF and no final newline": ["\uFEFFa\r\nb", "-a\n+x\n b\n+c", "\uFEFFx\r\nb\r\nc"],
    "mixed endings": ["a\r\nb\nc\r\n", " a\n-b\n+x\n c", "a\r\nx\nc\r\n"],
    "trailing spaces and curly quotes": ["“a”  \nit’s b\n", ` "a"\n-it's b\n+it's c`, "“a”  \nit’s c\n"],
    "tabs quoted as spaces": ["\ta\n\t\tb\n", "     a\n-        b\n+        c", "\ta\n\t\tc\n"],
    "a hunk that is indented too little": ["    if a:\n      b\n", " if a:\n-  b\n+  c", "    if a:\n      c\n"],
    "an unchanged line without its space": ["    a\n", "    a\n+    b", "    a\n    b\n"],
    "lines that look like the patch's own": [
      "*** End Patch\n@@\n",
      " *** End Patch\n-@@\n+*** x",
      "*** End Patch\n*** x\n",
    ],
  };
  for (const [name, [before, body, after]] of Object.entries(cases))
    it(`takes ${name}`, () => assert.equal(patched(before, body), after));

  it("refuses to guess", () => {
    assert.throws(() => patched(twins, "-    pass\n+    go()"), /more than once, at lines 3, 6/);
    assert.throws(() => patched("a\nf:\nb\n", "@@ f:\n-a\n+x"), /does not fit below "f:"/);
    assert.throws(() => patched("a\nb\n", "@@\n-a\n+x\n@@\n-a\n+y"), /earlier hunk/);
    assert.throws(() => patched("a\n    b\n", " a\n-b\n+c"), /does not fit. The nearest passage/);
    assert.throws(() => patched("a\n", "a\n+b"), /Line 3 of the patch is "a"/);
    assert.throws(() => parsePatch("*** Begin Patch\n*** Add File: a\n+half"), /cut off/);
  });

  it("gives the file that a diff was made from, or refuses", () => {
    const lines = fc.array(fc.constantFrom("a\n", "b\n", "\n", "  a\n", "-c\n", "d\n"), {
      minLength: 1,
      size: "medium",
    });
    let applied = 0;
    const property = fc.property(lines, fc.array(fc.nat(), { minLength: 1, maxLength: 3 }), (old, places) => {
      const fresh = old.map((line, index) => (places.some((at) => at % old.length === index) ? `${index}\n` : line));
      const { hunks } = structuredPatch("", "", old.join(""), fresh.join(""), "", "", { context: 3 });
      let result;
      try {
        result = patched(old.join(""), hunks.flatMap((hunk) => ["@@", ...hunk.lines]).join("\n"));
      } catch (error) {
        return assert.match(error.message, /more than once/);
      }
      applied++;
      assert.equal(result, fresh.join(""));
    });
    fc.assert(property, SEEDED);
    assert.ok(applied > 250);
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
