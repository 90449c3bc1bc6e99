import assert from "node:assert/strict";
import { test } from "node:test";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";

writeFileSync("input.txt", "b a B c a b\n");
const words = (line) => spawnSync(process.execPath, ["bin/words.mjs", ...line.split(" ")], { encoding: "utf8" });

test("it prints the most frequent", () => {
  assert.equal(words("--top 2 input.txt").stdout, "2 a\n2 b\n");
  assert.equal(words("input.txt --ignore-case --top=1").stdout, "3 b\n");
  assert.equal(words("input.txt").stdout, "2 a\n2 b\n1 B\n1 c\n");
});

test("a bad number is a usage error", () => {
  for (const line of ["--top 0 input.txt", "--top=1.5 input.txt", "input.txt --top"]) {
    const { status, stdout, stderr } = words(line);
    assert.deepEqual([status, stdout], [2, ""], line);
    assert.match(stderr, /Usage: .*--top/);
  }
});
