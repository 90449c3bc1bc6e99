import assert from "node:assert/strict";
import { DocumentClaims } from "../../app-server/platform/store/claims";
import { KeyedMutex } from "../../shared/util/keyed-mutex";

/** Hosts that share one store, which lets its writers take turns. */
function sharedStore() {
  const documents: Record<string, unknown> = {};
  const mutex = new KeyedMutex();
  const store = {
    documents: {
      get: async (key: string) => structuredClone(documents[key]),
      put: async (key: string, value: unknown) => void (documents[key] = structuredClone(value)),
    },
    write: (work) => mutex.run("write", () => work(store)),
  };
  const alive = new Set<string>();
  function join(self: string) {
    alive.add(self);
    return new DocumentClaims({ store, hosts: { self, isAlive: (host) => alive.has(host) } }, "jobs");
  }
  return { store, documents, alive, join };
}

describe("a claim on work", () => {
  it("keeps others out while its process lives, and goes to exactly one of them once that has died", async () => {
    const { store, documents, alive, join } = sharedStore();
    const [first, second, third] = ["first", "second", "third"].map(join);
    assert.ok(await first.claim("job", { step: 1 }));
    assert.equal(await second.claim("job", { step: 2 }), false);
    assert.deepEqual(await second.takeOver(), []);

    alive.delete("first");
    assert.deepEqual(await second.abandoned(), [{ key: "job", host: "first", work: { step: 1 } }]);
    assert.deepEqual(await Promise.all([second.takeOver(), third.takeOver()]), [[{ step: 1 }], []]);
    assert.deepEqual(documents.jobs, { job: { step: 1, host: "second" } });

    await second.release(store, "job");
    assert.deepEqual(documents.jobs, {});
  });

  it("is free once it has been given up, and the next to claim it learns what was left", async () => {
    const { join } = sharedStore();
    const [first, second] = ["first", "second"].map(join);
    await first.claim("job", { step: 1 });
    await first.abandon("job");
    assert.deepEqual(await second.takeOver("another job"), []);
    assert.deepEqual(await second.claim("job", { step: 2 }), { replaced: { step: 1 } });
  });
});
