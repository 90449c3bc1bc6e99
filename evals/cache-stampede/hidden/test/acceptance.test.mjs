import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import { createCache } from "../src/cache.mjs";

function start() {
  const loads = [];
  return { loads, cache: createCache(() => new Promise((resolve, reject) => loads.push({ resolve, reject }))) };
}

test("calls for one key share a load", async () => {
  const { loads, cache } = start();
  const all = Promise.all([cache.get(1), cache.get(1), cache.get(2)]);
  await settled();
  assert.equal(loads.length, 2);
  loads.forEach(({ resolve }, index) => resolve(index));
  assert.deepEqual([await all, await cache.get(1)], [[0, 0, 1], 0]);
});

test("a failure is not remembered", async () => {
  let tries = 0;
  const cache = createCache(async () => (++tries === 1 ? Promise.reject(new Error("down")) : "up"));
  await assert.rejects(cache.get(1), /down/);
  assert.equal(await cache.get(1), "up");
});

for (const ending of ["resolve", "reject"])
  test(`a forgotten load that ends late changes nothing (${ending})`, async () => {
    const { loads, cache } = start();
    cache.get(1).catch(() => undefined);
    await settled();
    cache.forget(1);
    const fresh = cache.get(1);
    await settled();
    loads[1].resolve("new");
    await fresh;
    loads[0][ending]("old");
    await settled();
    const again = cache.get(1);
    await settled();
    assert.equal(loads.length, 2);
    assert.equal(await again, "new");
  });
