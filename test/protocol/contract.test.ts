// What holds whichever way a client comes in.

import assert from "node:assert/strict";
import { MAX_FRAME_BYTES } from "../../shared/protocol/spec";
import { callTool, connect, gate, never, say, startTiller } from "../support/tiller";

for (const door of ["stdio", "daemon", "WebSocket"] as const) {
  describe(`the contract over ${door}`, () => {
    it("streams a turn, takes an approval from a second client, applies and rewinds", async () => {
      const model = [callTool("Write", { file_path: "发布.txt", content: "🚢\n" }), say("It is written, 好.")];
      await using app = await startTiller({ door, git: true, model });
      assert.equal((await app.request("initialize", {})).protocolVersion, 1);
      const { sessionId, start } = await app.openSession({ autoWorktree: true });
      await start("write it");
      const { approvalId } = await app.nextEvent("approval.requested");
      await (await connect(app, door)).request("approval/resolve", { approvalId, decision: "allow" });
      assert.equal((await app.nextEvent("turn.ended")).status, "completed");
      assert.equal((await app.refusal("approval/resolve", { approvalId, decision: "deny" })).kind, "alreadyResolved");

      await app.request("diff/apply", { sessionId, confirm: true });
      assert.equal(app.readFile("发布.txt"), "🚢\n");
      const [{ checkpointId }] = (await app.request("checkpoint/list", { sessionId })).items;
      const { restored } = await app.request("checkpoint/restore", { checkpointId, scope: "both", confirm: true });
      assert.deepEqual(restored, ["发布.txt"]);
    });

    it("gives a client that comes back with its cursor each event once", async () => {
      const { until, open } = gate();
      await using app = await startTiller({
        door,
        model: [callTool("Glob", { pattern: "*" }, { text: "Looking.", until }), say("Empty.")],
      });
      const { sessionId, start } = await app.openSession();
      const first = await connect(app, door);
      await first.request("session/subscribe", { sessionId, afterSeq: 0 });
      await start("look");
      await first.nextEvent("message.delivered");
      first.disconnect();
      const seen = [...first.events];
      open();
      const { seq: last } = await app.nextEvent("turn.ended");

      const second = await connect(app, door);
      await second.request("session/subscribe", { sessionId, afterSeq: seen.at(-1).seq });
      await second.nextEvent("turn.ended");
      const numbers = [...seen, ...second.events].map(({ seq }) => seq);
      assert.deepEqual(
        numbers,
        Array.from({ length: last }, (_, index) => index + 1),
      );
    });

    it("stops a turn that is streaming", async () => {
      await using app = await startTiller({ door, model: [say("Half", { until: never })] });
      const { sessionId, start } = await app.openSession();
      await start("go");
      assert.equal((await app.nextDelta()).text, "Half");
      await app.request("turn/cancel", { sessionId });
      assert.equal((await app.nextEvent("turn.ended")).status, "cancelled");
    });

    it("runs a tool that the client lends, and goes on when a lender dies in the call", async () => {
      await using app = await startTiller({
        door,
        model: [callTool("Clock", {}), callTool("Clock", {}), say("Done.")],
      });
      const lender = await connect(app, door);
      const { sessionId } = await app.openSession();
      const answers = [async () => ({ output: "noon" }), () => new Promise(lender.disconnect)];
      lender.client.answerToolCalls(() => answers.shift()());
      await lender.request("session/equip", {
        sessionId,
        tools: [{ name: "Clock", description: "The time.", inputSchema: { type: "object" } }],
      });
      // A stdio server is its client's own, so it is that one which runs the turn.
      await (door === "stdio" ? lender : app).request("turn/start", { sessionId, text: "time?" });
      assert.equal((await app.nextEvent("tool.finished")).output, "noon");
      assert.notEqual((await app.nextEvent("tool.finished")).status, "ok");
      if (door === "stdio") await app.request("turn/start", { sessionId, text: "go on" });
      await app.nextEvent("turn.ended", ({ status }) => status === "completed");
    });

    it("refuses bad requests with typed errors, and reads on", async () => {
      await using app = await startTiller({ door });
      const { sessionId } = await app.openSession();
      const refusals = {
        unknownMethod: ["session/explode", {}],
        invalidParams: ["turn/start", { sessionId }],
        notFound: ["session/get", { sessionId: "nobody" }],
        staleRevision: ["turn/start", { sessionId, text: "hi", ifSeq: 0 }],
        tooLarge: ["turn/start", { sessionId, text: "x".repeat(MAX_FRAME_BYTES) }],
      };
      for (const [kind, [method, params]] of Object.entries(refusals))
        await assert.rejects(app.request(method, params), { kind });
      assert.equal((await app.request("session/get", { sessionId })).state.turn, null);
    });
  });
}
