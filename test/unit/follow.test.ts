import assert from "node:assert/strict";
import { Client } from "../../shared/client/client";
import { rejoinWork } from "../../shared/client/run-turn";

describe("following work", () => {
  it("fails, and does not wait for ever, when it cannot catch up after a gap", async () => {
    const handlers = new Map();
    const state = { seq: 1, turn: { calls: [] }, approvals: [] };
    const client = new Client({
      onNotification: (name, handler) => handlers.set(name, handler),
      onRequest: () => undefined,
      async sendRequest(method, { sessionId, afterSeq }) {
        if (afterSeq) throw Object.assign(new Error(), { data: { kind: "unavailable", message: "No database." } });
        if (method === "session/subscribe") setImmediate(handlers.get("session/lagged"), { sessionId });
        return { state, events: [], live: [] };
      },
    });
    await assert.rejects(rejoinWork(client, { sessionId: "job", approve: assert.fail }), { kind: "unavailable" });
  });
});
