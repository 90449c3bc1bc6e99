import assert from "node:assert/strict";
import { test } from "node:test";
import { renewals } from "../src/renewals.mjs";

for (const zone of ["UTC", "America/Los_Angeles", "Pacific/Auckland"])
  test(`in ${zone}`, () => {
    process.env.TZ = zone;
    assert.deepEqual(renewals("2023-01-31", "monthly", 3), ["2023-02-28", "2023-03-31", "2023-04-30"]);
    assert.deepEqual(renewals("2023-03-01", "monthly", 2), ["2023-04-01", "2023-05-01"]);
    assert.deepEqual(renewals("2023-11-30", "quarterly", 2), ["2024-02-29", "2024-05-30"]);
    assert.deepEqual(renewals("2024-02-29", "yearly", 4), ["2025-02-28", "2026-02-28", "2027-02-28", "2028-02-29"]);
  });
