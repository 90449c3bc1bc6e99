import assert from "node:assert/strict";
import { test } from "node:test";
import { historyPage } from "../src/history.mjs";

const ordersOf = (length) => Array.from({ length }, (_, id) => ({ id, placedAt: id }));

test("paging shows every order once, and no empty page", () => {
  for (let length = 1; length <= 35; length++) {
    const seen = [];
    for (let page = 1, hasNext = true; hasNext && page < 10; page++) {
      const shown = historyPage(ordersOf(length), page);
      assert.ok(shown.ids.length > 0 && shown.ids.length <= 10);
      seen.push(...shown.ids);
      hasNext = shown.hasNext;
    }
    assert.deepEqual(
      seen,
      ordersOf(length).map(({ id }) => id),
    );
  }
});

test("the ends", () => {
  assert.deepEqual(historyPage([]), { ids: [], footer: "Page 1 of 1", hasNext: false });
  assert.equal(historyPage(ordersOf(21), 9).footer, "Page 3 of 3");
});
