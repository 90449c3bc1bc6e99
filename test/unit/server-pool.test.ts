import assert from "node:assert/strict";
import { ServerPool } from "../../app-server/platform/environment/language-servers/pool";

function poolOf(limits) {
  const pool = new ServerPool({ maxServers: 2, idleMs: 60_000, restartAfterMs: 60_000, ...limits });
  const counts = { started: 0, running: 0, most: 0 };
  let onStop;
  const stopped = new Promise((resolve) => (onStop = resolve));
  async function start() {
    counts.started++;
    counts.most = Math.max(counts.most, ++counts.running);
    return { ended: new AbortController().signal, stop: async () => onStop(counts.running--) };
  }
  const use = (key, isUrgent = false) => pool.use(key, isUrgent, start, async () => key);
  return { pool, counts, use, stopped };
}

describe("the pool of language servers", () => {
  const keys = Array.from({ length: 30 }, (_, index) => `worktree ${index}`);

  it("serves thirty folders at once with its few servers", async () => {
    const { counts, use } = poolOf({});
    assert.deepEqual(await Promise.all(keys.map((key) => use(key))), keys);
    assert.equal(counts.most, 2);
  });

  it("does not restart servers endlessly for folders that take turns, unless an answer is needed now", async () => {
    const { counts, use } = poolOf({});
    for (let round = 0; round < 10; round++) for (const key of keys) await use(key);
    assert.equal(counts.started, 30);
    assert.deepEqual([await use(keys[0]), await use(keys[0], true)], [null, keys[0]]);
  });

  it("stops a server that is idle", async () => {
    const { counts, use, stopped } = poolOf({ idleMs: 1 });
    // The pool's own timer does not keep a process alive.
    const alive = setInterval(() => undefined, 1000);
    await use("one");
    await stopped.finally(() => clearInterval(alive));
    assert.equal(counts.running, 0);
  });
});
