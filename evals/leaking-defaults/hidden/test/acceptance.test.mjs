import assert from "node:assert/strict";
import { test } from "node:test";
import { loadTenant } from "../src/tenant.mjs";

test("no tenant changes another", () => {
  const plain = structuredClone(loadTenant({ plan: "free" }));
  assert.deepEqual(loadTenant({ plan: "free", overrides: { theme: { mode: "dark" } } }).theme, {
    mode: "dark",
    accent: "blue",
  });
  const { plugins, limits } = loadTenant({ plan: "business" });
  assert.deepEqual([plugins, limits.uploads], [["search", "audit"], { megabytes: 10, files: 50 }]);
  assert.deepEqual(loadTenant({ plan: "free" }), plain);
});

test("nor do two that share their overrides", () => {
  const overrides = { plugins: ["chat"] };
  assert.deepEqual(loadTenant({ plan: "business", overrides }).plugins, ["chat", "audit"]);
  assert.deepEqual(loadTenant({ plan: "free", overrides }).plugins, ["chat"]);
});
