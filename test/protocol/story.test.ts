import assert from "node:assert/strict";
import { TOKENS } from "../support/model/wire";
import { FIX_THE_TEST, FIXED_CART, SHOP } from "../support/shop";
import { startTiller } from "../support/tiller";
import { MODELS } from "../support/world";

describe("fixing the failing test", () => {
  for (const [api, model] of Object.entries(MODELS)) {
    it(`over ${api}: the agent edits and tests in its worktree, and the user's file moves only on apply`, async () => {
      await using app = await startTiller({ files: SHOP, git: true, model: FIX_THE_TEST });
      const { sessionId, start, state } = await app.openSession({ model, autoWorktree: true });
      await start("fix the failing test");

      const edit = await app.answer("allow");
      assert.equal(edit.subject, "src/cart.js");
      assert.ok(edit.diff.lines.includes("+    sum += item.price * item.quantity;"));
      const command = await app.answer("allow");
      assert.equal(command.subject, "npm test");
      const run = await app.nextEvent("tool.finished", ({ callId }) => callId === command.callId);
      assert.match(run.output, /pass 1/);
      assert.equal((await app.nextEvent("turn.ended")).status, "completed");

      assert.equal(app.readFile("src/cart.js"), SHOP["src/cart.js"]);
      const { files } = await app.request("diff/get", { sessionId });
      assert.deepEqual(
        files.map(({ path, added, removed }) => [path, added, removed]),
        [["src/cart.js", 1, 1]],
      );
      await app.request("diff/apply", { sessionId, confirm: true });
      assert.equal(app.readFile("src/cart.js"), FIXED_CART);

      const { usage, todos } = await state();
      assert.deepEqual(
        [usage.inputTokens, usage.cacheReadTokens, usage.outputTokens],
        [TOKENS.input, TOKENS.cached, TOKENS.output].map((tokens) => tokens * FIX_THE_TEST.length),
      );
      assert.deepEqual(
        todos.map(({ status }) => status),
        ["completed", "completed", "completed"],
      );
    });
  }
});
