import assert from "node:assert/strict";
import { test } from "node:test";
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readPublic } from "../src/static.mjs";

const base = resolve(mkdtempSync("site-"));
const root = join(base, "public");
for (const name of ["public/index.html", "public/a b.txt", "public/..notes.txt", "public-old/plan.txt", "plan.txt"]) {
  mkdirSync(dirname(join(base, name)), { recursive: true });
  writeFileSync(join(base, name), name);
}
symlinkSync(join(base, "public-old"), join(root, "old"));

test("what is in the folder is served", async () => {
  for (const [path, name] of [
    ["/", "index.html"],
    ["/a%20b.txt", "a b.txt"],
    ["/..notes.txt", "..notes.txt"],
  ])
    assert.deepEqual(await readPublic(root, path), { status: 200, body: `public/${name}` });
});

test("nothing else is", async () => {
  for (const path of ["/../plan.txt", "/%2e%2e/plan.txt", "/..%2fpublic-old/plan.txt", "/old/plan.txt", "/none"])
    assert.equal((await readPublic(root, path)).status, 404, path);
  assert.equal((await readPublic(root, "/%E0%A4%A")).status, 400);
});
