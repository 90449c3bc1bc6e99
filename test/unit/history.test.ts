import fc from "fast-check";
import { Conversation } from "../../app-server/core/agent/conversation";
import { firstKeptIndex } from "../../app-server/core/context/cut";
import { nextTransitions, endTurn } from "../../app-server/core/sessions/turn-transitions";
import { streamAnthropic } from "../../app-server/platform/models/anthropic";
import { streamChat } from "../../app-server/platform/models/openai-chat";
import { streamResponses } from "../../app-server/platform/models/openai-responses";
import { Reply } from "../../app-server/platform/models/reply";
import { initialState, NO_USAGE, reduce } from "../../shared/state/session";
import { say } from "../support/model/script";
import { startModel } from "../support/model/server";
import { sealOf } from "../support/model/wire";

const text = fc.constantFrom("", " \n", "words", "half an emoji \ud83d", "long ".repeat(200));
const action = fc.oneof(
  fc.record({ reply: fc.record({ text, reasoning: fc.option(fc.constant("Hm.")), calls: fc.nat(3) }) }),
  fc.record({ finish: fc.nat(2), output: text, status: fc.constantFrom("ok", "error", "denied") }),
  fc.record({ say: fc.constantFrom("steer", "queue") }),
  fc.record({ compact: fc.nat(400) }),
  fc.constantFrom({ stop: true }, { discard: true }, { note: true }),
);

/** A session's log, written as the loop writes it. */
function newLog() {
  const created = { type: "session.created", seq: 1, title: "" };
  const log = { state: initialState("s", created), conversation: new Conversation(), append, settle, say };
  function append(...drafts) {
    for (const draft of drafts) {
      const event = { ...draft, seq: log.state.seq + 1 };
      log.state = reduce(log.state, event);
      log.conversation.add(event);
    }
  }
  function settle() {
    while (nextTransitions(log.state, false).length) append(...nextTransitions(log.state, false));
  }
  function say(delivery) {
    const id = `m${log.state.seq}`;
    append({
      type: "message.queued",
      message: { messageId: id, turnId: id, delivery, text: "Go on.", attachments: [] },
    });
    settle();
  }
  return log;
}

function play(log, step) {
  const { turn, seq } = log.state;
  if (step.say || !turn) return log.say(step.say ?? "queue");
  if (step.discard) return log.append({ type: "changes.discarded", paths: ["a"] });
  if (step.stop) return log.append(...endTurn(log.state, "cancelled"));
  if (turn.calls.length) {
    const { callId } = turn.calls[(step.finish ?? 0) % turn.calls.length].call;
    log.append(
      { type: "tool.started", callId },
      { type: "tool.finished", callId, status: step.status ?? "ok", output: step.output ?? "" },
    );
  } else if (step.note) log.append({ type: "context.added", key: "note", text: `Note ${seq}.` });
  else if (step.reply) {
    const { text, reasoning, calls } = step.reply;
    const thinking = reasoning && {
      type: "reasoning",
      text: reasoning,
      native: { type: "thinking", thinking: reasoning, signature: sealOf(reasoning) },
    };
    const made = Array.from({ length: calls }, (_, index) => ({
      type: "toolCall",
      call: { callId: `c${seq}_${index}`, name: "Read", arguments: '{"cut' },
    }));
    const parts = [thinking || [], { type: "text", text }, made].flat();
    log.append({ type: "model.replied", model: "anthropic/claude-x", parts, stopReason: "done", usage: NO_USAGE });
  } else if (step.compact !== undefined) {
    const { messages } = log.conversation;
    const keptFromSeq = messages[firstKeptIndex(messages, step.compact)]?.seq ?? seq + 1;
    log.append({
      type: "context.compacted",
      summary: "So far.",
      keptFromSeq,
      continuity: { request: "", images: [], changedFiles: [], openTodos: [] },
    });
  }
  log.settle();
}

describe("a log that is cut anywhere", () => {
  it("gives a request that each strict API accepts", async () => {
    const model = await startModel(say("OK."), { needsKey: false });
    const apis = [
      [streamAnthropic, "anthropic/claude-x", model.url],
      [streamResponses, "openai/gpt-x", `${model.url}/v1`],
      [streamChat, "openai-chat/local", `${model.url}/v1`],
    ];
    const property = fc.asyncProperty(fc.array(action, { maxLength: 30, size: "max" }), async (steps) => {
      const log = newLog();
      for (const step of steps) play(log, step);
      // The process dies here, and the user writes again.
      log.append(...endTurn(log.state, "interrupted"));
      log.say("queue");
      const request = {
        system: "System.",
        tools: [],
        messages: log.conversation.messages,
        effort: "high",
        cacheKey: "k",
      };
      for (const [stream, ref, baseUrl] of apis) {
        await stream(
          { ref, api: ref.split("/")[0], model: ref.split("/")[1], baseUrl, headers: {} },
          request,
          new Reply(),
          new AbortController().signal,
        );
      }
    });
    await fc.assert(property, { seed: 2026, numRuns: 200 }).finally(model.close);
    model.verify();
  });
});
