import assert from "node:assert/strict";
import { test } from "node:test";
import { alertTeam, notify, remind, welcome } from "../src/index.mjs";

const transport = {
  deliver: ({ recipients, subject, body, priority }) => [recipients, subject, body, priority].join("|"),
};

test("it takes an object", () => {
  assert.equal(notify(transport, { to: "a", subject: "S", body: "B" }), "a|S|B|normal");
});

test("each caller sends what it did", () => {
  assert.equal(welcome(transport, { email: "a", name: "A" }), "a|Welcome|Hello A.|normal");
  assert.deepEqual(remind(transport, [{ email: "a", number: 7, daysLate: 31 }]), ["a|Invoice 7|It is overdue.|high"]);
  assert.equal(alertTeam(transport, ["a", "b", "c"], "Disk full"), "a,b,c|Alert|Disk full|high");
});
