// Takes what models really send, once a reply is whole.

import { hasAnswer, type Reply, type TextPart } from "../reply";
import type { ModelRequest } from "../request";
import { repairCall } from "./calls";
import { splitAtClosingTag } from "./think-tags";
import { findWrittenCalls, withoutLeftoverOpening } from "./written-calls";

export function repairReply(reply: Reply, request: ModelRequest): void {
  const { parts } = reply;
  const text = parts.find((part): part is TextPart => part.type === "text");
  const split = text && splitAtClosingTag(text.text);
  if (split) {
    parts.splice(
      parts.indexOf(text),
      1,
      { type: "reasoning", text: split.reasoning },
      { type: "text", text: split.answer },
    );
  }
  const hasCalls = parts.some(({ type }) => type === "toolCall");
  if (!hasCalls && request.tools.length && reply.stopReason === "done") takeWrittenCalls(reply, request);
  for (const part of parts) if (part.type === "toolCall") part.call = repairCall(part.call, request);
  if (hasCalls) for (const part of parts) if (part.type === "text") part.text = withoutLeftoverOpening(part.text);
  // A call that was cut off before its first argument must not run as one that has none.
  const last = parts.at(-1);
  if (reply.stopReason === "maxTokens" && last?.type === "toolCall" && last.call.arguments === "{}")
    last.call.arguments = "{";
}

function takeWrittenCalls(reply: Reply, { tools, messages }: ModelRequest): void {
  // A model that forgets to close its reasoning writes the call there.
  const type = hasAnswer(reply.parts) ? "text" : "reasoning";
  const last = reply.parts.findLast((part): part is TextPart => part.type === type && Boolean(part.text.trim()));
  const written = last && findWrittenCalls(last.text, tools);
  if (!written) return;
  // A call that the model has only copied from a file, a page or a message is a quotation, and must never run.
  const source = withoutSpace(written.markup);
  if (messages.some((message) => message.role !== "assistant" && withoutSpace(message.text).includes(source))) return;
  reply.hasUnreadCall = !written.calls;
  if (!written.calls) return;
  if (type === "text") {
    last.text = written.before.trimEnd();
    delete last.native;
  }
  for (const call of written.calls) reply.writeArguments(reply.startCall("", call.name), call.arguments);
}

/** The lines of a file that was read have numbers before them. */
function withoutSpace(text: string): string {
  return text.replace(/^ *\d+\t/gm, "").replace(/\s+/g, "");
}
