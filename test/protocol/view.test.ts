import assert from "node:assert/strict";
import { followSession } from "../../shared/client/follow";
import { earlierCursor, trimView, updateView, withEarlier } from "../../shared/state/view";
import { say, startTiller } from "../support/tiller";

describe("a long chat", () => {
  it("keeps a bounded stretch on show, and pages back to its first message", async () => {
    const TURNS = 150;
    await using app = await startTiller({ model: () => say("OK.") });
    const { sessionId, run, state } = await app.openSession();
    let view = null;
    await followSession(app.client, sessionId, (update) => (view = trimView(updateView(view, update))));
    for (let turn = 1; turn <= TURNS; turn++) await run(`message ${turn}`);
    assert.ok(view.items.length < TURNS * 2);
    assert.equal(view.state.usage.outputTokens, (await state()).usage.outputTokens);

    while (earlierCursor(view)) {
      view = withEarlier(
        view,
        (await app.request("session/events", { sessionId, beforeSeq: earlierCursor(view) })).events,
      );
    }
    assert.deepEqual([view.items.length, view.items[0].message.text], [TURNS * 2, "message 1"]);
  });
});
