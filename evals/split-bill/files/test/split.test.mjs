import assert from "node:assert/strict";
import { test } from "node:test";
import { splitBill } from "../src/split.mjs";

test("shares follow the weights", () => {
  assert.deepEqual(splitBill(900, [1, 2]), [300, 600]);
});
