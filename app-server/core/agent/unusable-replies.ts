// A reply that is declined, cut off or garbled must not end a turn as if it were an answer.

import type { Problem } from "../../../shared/protocol/errors";
import type { Turn } from "../../../shared/protocol/session";
import { textHead } from "../../../shared/util/truncate";
import { hasAnswer, type Reply } from "../../platform/models/reply";
import type { Endpoint } from "../../platform/models/request";

const CONTINUE =
  "Your reply was cut off at the output limit. Continue exactly where it stopped, without repeating anything.";
const THINK_LESS =
  "Your last attempt used its whole output limit on reasoning, and was lost. Think briefly, and take one small step now.";
const USE_TOOL_CALLS =
  "Your reply has a tool call written as text, so nothing was run. If you meant to call a tool, make a real tool call now. Otherwise answer in plain words.";
const CALL_WAS_LOST =
  "Your reply ended as if with a tool call, but none arrived, so nothing was run. Make the call again, or give your answer if you need none.";

/** Either the model is told what went wrong and asked again, or the turn fails. Both are undefined for a usable reply. */
export interface Verdict {
  followUp?: string;
  failure?: Problem;
}

export function judgeReply(reply: Reply, { ref, provider, model }: Endpoint, { followUps = 0 }: Turn): Verdict {
  const { parts, stopReason, stopDetail, hasUnreadCall, announcesCall } = reply;
  const askOrFail = (times: number, followUp: string, failure: Problem): Verdict =>
    followUps < times ? { followUp } : { failure };

  if (stopReason === "refusal") {
    const reason = stopDetail ? ` (${textHead(stopDetail, 500).replace(/\.$/, "")})` : "";
    const next = "Rewind to before the message and reword it, or pick another model.";
    return { failure: { kind: "modelDeclined", message: `${ref} declined to answer${reason}. ${next}` } };
  }
  // A call that was cut off fails as invalid JSON, and its result tells the model.
  if (parts.some(({ type }) => type === "toolCall")) return {};
  if (stopReason === "maxTokens") {
    const raise = `raise providers.${provider}.models."${model}".maxOutputTokens, or the window of a local server`;
    if (!hasAnswer(parts)) {
      const message = `${ref} reached its output limit before it began to answer. Lower the effort, or ${raise}.`;
      return askOrFail(1, THINK_LESS, { kind: "outputLimit", message });
    }
    const message = `The reply of ${ref} was cut off at its output limit again and again. Ask for less at once, or ${raise}.`;
    return askOrFail(2, CONTINUE, { kind: "outputLimit", message });
  }
  if (!hasUnreadCall && !announcesCall) return {};
  const next = "Turn on tool calling for this model in its server, or pick another model.";
  if (!hasUnreadCall) {
    const message = `${ref} keeps announcing tool calls that do not arrive. ${next}`;
    return askOrFail(2, CALL_WAS_LOST, { kind: "providerRefused", message });
  }
  const message = `${ref} keeps writing tool calls as text that cannot be read, so they were not run. ${next}`;
  return askOrFail(2, USE_TOOL_CALLS, { kind: "providerRefused", message });
}
