import assert from "node:assert/strict";
import { test } from "node:test";
import { spendingReport } from "../src/report.mjs";

test("it returns what it did", () => {
  const customers = [9, 2, 5, 7].map((id) => ({ id, name: `c${id}` }));
  const orders = [
    [2, 300],
    [9, 100],
    [9, 200],
    [5, 900],
    [404, 50],
    [7, 0],
  ].map(([customerId, cents], id) => ({ id, customerId, cents }));
  assert.deepEqual(spendingReport(customers, orders, [{ orderId: 3 }]), [
    { name: "c9", orders: 2, cents: 300 },
    { name: "c2", orders: 1, cents: 300 },
    { name: "c7", orders: 1, cents: 0 },
  ]);
});

// Reads are counted, as a time would depend on the machine.
test("its work grows in step with its input", () => {
  let reads = 0;
  const counted = (row) => new Proxy(row, { get: (target, key) => (reads++, target[key]) });
  const rows = (length, make) => Array.from({ length }, (_, id) => counted(make(id)));
  spendingReport(
    rows(300, (id) => ({ id, name: `c${id}` })),
    rows(1200, (id) => ({ id, customerId: id % 300, cents: id })),
    rows(300, (id) => ({ orderId: 3 * id })),
  );
  assert.ok(reads < 60_000, `${reads} reads of 1,800 rows`);
});
