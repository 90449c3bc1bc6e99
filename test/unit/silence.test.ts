import assert from "node:assert/strict";
import { mock } from "node:test";
import { Reply } from "../../app-server/platform/models/reply";
import { watchForSilence } from "../../app-server/platform/models/silence";

describe("a silent reply", () => {
  function isInterrupted(minutes: number, endpoint: object, { hasOpenCall = false } = {}) {
    mock.timers.enable({ apis: ["setInterval", "Date"], now: 1 });
    const reply = new Reply();
    const stop = watchForSilence(reply, { model: "m", baseUrl: "http://127.0.0.1/v1", ...endpoint });
    reply.write(reply.startText("text"), "Writing.");
    if (hasOpenCall) reply.startCall("a", "Write");
    mock.timers.tick(minutes * 60_000);
    stop();
    mock.timers.reset();
    return reply.interruption.signal.aborted;
  }

  it("gets longer in the middle of a call", () =>
    assert.deepEqual([isInterrupted(6, {}), isInterrupted(6, {}, { hasOpenCall: true })], [true, false]));

  it("gets an hour on the user's own hardware, unless the settings say otherwise", () => {
    const profile = "ollama";
    assert.deepEqual([isInterrupted(59, { profile }), isInterrupted(61, { profile })], [false, true]);
    assert.ok(isInterrupted(6, { profile, model: "m:cloud" }));
    assert.ok(isInterrupted(2, { profile, silenceSeconds: 60 }));
  });
});
