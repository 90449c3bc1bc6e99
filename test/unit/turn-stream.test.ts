import assert from "node:assert/strict";
import { TurnStream } from "../../sdk/turn-stream";

describe("a turn's stream", () => {
  it("drops an event that comes after its result", async () => {
    let say;
    const stream = new TurnStream(async ({ onText }) => (say = onText)("early", "text"));
    await stream.result;
    say("late", "text");
    const messageCount = [];
    for await (const { delta } of stream) messageCount.push(delta);
    assert.deepEqual(messageCount, ["early"]);
  });
});
