import type { Compaction } from "../../../shared/protocol/context";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import { tagged } from "../../../shared/state/tagged";
import { truncateMiddle } from "../../../shared/util/truncate";
import { windowOf } from "../../platform/models/prices";
import type { Endpoint } from "../../platform/models/request";
import { BYTES_PER_TOKEN, tokensOfMessages, tokensOfText } from "../../platform/models/size";
import { postponeStep } from "../agent/retries";
import { showNotice, type Step } from "../agent/step";
import { firstKeptIndex, MIN_FREED_TOKENS, tokensToFree, unansweredFrom } from "./cut";
import { MAX_COMPACTION_FAILURES } from "./failure-limit";
import { summarise } from "./summarise";

type Trigger = Compaction["trigger"];

/** `postponed`: the provider has failed in a way that may pass, and the turn now shows a wait. */
export type Outcome = "compacted" | "postponed" | { failure: string };

const ASSUMED_WINDOW = 128_000;
/**
 * Shares of the available context: for the recent messages that are kept, the user's request, and the transcript to
 * summarise.
 */
const KEPT_SHARE = 0.15;
const REQUEST_SHARE = 0.3;
const SUMMARISED_SHARE = 0.5;
const MIN_ROOM_TOKENS = 1000;
const MAX_CHANGED_FILES = 100;

/** Makes one attempt, and logs its outcome. Each consecutive failure halves the size that the next attempt assumes. */
export async function compact(step: Step, endpoint: Endpoint, trigger: Trigger, instructions = ""): Promise<Outcome> {
  const { runner, conversation, signal } = step;
  const failures = runner.state().compactionFailures % MAX_COMPACTION_FAILURES;
  const window = (await windowOf(endpoint)) ?? ASSUMED_WINDOW;
  // If the provider has rejected a request as too long, its real window is smaller than that request, whatever is
  // listed.
  const room = (trigger === "reactive" ? Math.min(window, conversation.estimate()) : window) / 2 ** failures;

  try {
    const compaction = await draft(step, endpoint, trigger, room, instructions);
    await runner.append(() => [{ type: "context.compacted", ...compaction }]);
    return "compacted";
  } catch (error) {
    if (!signal.aborted && (await postponeStep(error, step, endpoint))) return "postponed";
    if (signal.aborted || !isKind(error, "contextOverflow", "providerBusy", "providerRefused")) throw error;
    await runner.append(() => [{ type: "context.compactionFailed", error: error.message }]);
    return { failure: error.message };
  }
}

async function draft(
  step: Step,
  endpoint: Endpoint,
  trigger: Trigger,
  room: number,
  instructions: string,
): Promise<Compaction> {
  const { conversation } = step;
  const { messages } = conversation;
  const size = tokensOfMessages(messages);
  // A message that no model has read yet is kept whole, unless it is itself most of the request that was too long.
  const unread = unansweredFrom(messages);
  const keepsUnread = trigger !== "reactive" || tokensToFree(messages) > size * REQUEST_SHARE;
  const recent = trigger === "manual" ? messages.length : firstKeptIndex(messages, Math.min(room, size) * KEPT_SHARE);
  const cut = keepsUnread && !step.turn.answered ? Math.min(recent, unread) : recent;

  const keptFromSeq = messages[cut]?.seq ?? conversation.seq + 1;
  const summary = await summarise(
    step,
    endpoint,
    messages.slice(0, cut),
    Math.max(MIN_ROOM_TOKENS, room * SUMMARISED_SHARE),
    instructions,
  );
  const { isClipped, ...continuity } = continuityOf(step, keptFromSeq, Math.max(MIN_ROOM_TOKENS, room * REQUEST_SHARE));
  // Context notes are added again after a compaction, so they still count.
  const notes = [...conversation.context].map(([name, text]) => ({
    role: "user" as const,
    text: tagged("context", { name }, text),
  }));
  const tokensAfter = conversation.estimate([
    ...notes,
    ...conversation.compacted({ summary, continuity, keptFromSeq }),
  ]);
  // The summary of a few lines is always longer than they are, which does not mean that compaction has failed.
  const isSmallAnyway = Math.max(tokensToFree(messages), tokensOfText(summary)) < MIN_FREED_TOKENS;
  if (tokensAfter >= conversation.estimate() && !isSmallAnyway)
    throw new TillerError("contextOverflow", "The summary was no shorter than what it would replace.");
  if (isClipped)
    await showNotice(
      step,
      "Your message is too long for this model to keep, so it now has only its start, its end and a summary.",
    );
  return { trigger, summary, keptFromSeq, tokensBefore: conversation.tokens(), tokensAfter, continuity };
}

/** What the model needs word for word after a compaction: the user's request, the changed files and the open to-dos. */
function continuityOf(
  { conversation, state, turn }: Step,
  keptFromSeq: number,
  maxTokens: number,
): Compaction["continuity"] & { isClipped: boolean } {
  const gone = turn.answered ? [] : conversation.requests.filter(({ seq }) => seq < keptFromSeq);
  const whole = gone.map(({ text }) => text).join("\n\n");
  const request = truncateMiddle(whole, (maxTokens * BYTES_PER_TOKEN * whole.length) / (Buffer.byteLength(whole) || 1));
  return {
    request,
    isClipped: request !== whole,
    images: gone.flatMap(({ images }) => images),
    changedFiles: [...conversation.changedFiles].slice(-MAX_CHANGED_FILES),
    openTodos: state.todos.flatMap(({ content, status }) => (status === "completed" ? [] : content)),
  };
}
