import assert from "node:assert/strict";
import { test } from "node:test";
import { splitBill } from "../src/split.mjs";

/** Adding 0 makes -0 into 0. */
const split = (total, weights) => splitBill(total, weights).map((share) => share + 0);

test("the cents that are left go to those who lost most", () => {
  assert.deepEqual(split(10000, [1, 1, 1]), [3334, 3333, 3333]);
  assert.deepEqual(split(100, [1, 2, 4]), [14, 29, 57]);
  assert.deepEqual(split(5, [0, 1, 1]), [0, 3, 2]);
  assert.throws(() => splitBill(5, [0]), RangeError);
});

test("shares add up, and a refund mirrors its bill", () => {
  for (let total = 0; total < 300; total++) {
    const shares = split(total, [3, 0, 7, 1, 1]);
    assert.equal(
      shares.reduce((a, b) => a + b),
      total,
    );
    assert.deepEqual(
      split(-total, [3, 0, 7, 1, 1]),
      shares.map((share) => 0 - share),
    );
  }
});
