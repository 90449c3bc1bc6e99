import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { ROOT } from "../support/world";

describe("the protocol's reference and schemas", () => {
  it("match the method table", () => {
    const args = ["--import=tsx", "scripts/reference.ts", "--check"];
    const { status, stderr } = spawnSync(process.execPath, args, { cwd: ROOT, encoding: "utf8" });
    assert.equal(status, 0, stderr);
  });
});
