import fc from "fast-check";
import assert from "node:assert/strict";
import { Conversation } from "../../app-server/core/agent/conversation";
import { firstKeptIndex } from "../../app-server/core/context/cut";
import { nextTransitions, endTurn } from "../../app-server/core/sessions/turn-transitions";
import { rulesOf } from "../../app-server/platform/models/profiles";
import { Reply } from "../../app-server/platform/models/reply";
import { sendRequest } from "../../app-server/platform/models/send";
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
    const endpoints = [
      ["anthropic", "claude-x"],
      ["openai", "gpt-x"],
      ["openai-chat", "local"],
      ["openai-chat", "devstral-2512"],
      ["openai-chat", "deepseek-v4-pro"],
      ["openai-chat", "gemini-3.8-flash"],
    ].map(([api, name]) => {
      const baseUrl = api === "anthropic" ? model.url : `${model.url}/v1`;
      return { ref: `${api}/${name}`, api, model: name, baseUrl, headers: {}, rules: rulesOf(undefined, name) };
    });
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
      for (const endpoint of endpoints)
        await sendRequest({ endpoint, request, reply: new Reply(), signal: new AbortController().signal }, assert.fail);
    });
    await fc.assert(property, { seed: 2026, numRuns: 200 }).finally(model.close);
    model.verify();
  });
});
