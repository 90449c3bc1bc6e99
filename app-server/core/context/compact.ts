import { setTimeout as sleep } from "node:timers/promises";
import { MAX_COMPACTION_FAILURES, type Compaction } from "../../../shared/protocol/context";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import { ModelError } from "../../platform/models/failures";
import { windowOf } from "../../platform/models/prices";
import type { Endpoint } from "../../platform/models/request";
import { BYTES_PER_TOKEN, tokensOfMessages } from "../../platform/models/size";
import { tagged } from "../agent/conversation";
import type { Step } from "../agent/step";
import { cutOf } from "./cut";
import { clip, summarise } from "./summarise";

const ASSUMED_WINDOW = 128_000;
/** Shares of the room that there is. */
const KEPT_SHARE = 0.15;
const SUMMARISED_SHARE = 0.5;
const MIN_ROOM_TOKENS = 1000;
const MAX_CHANGED_FILES = 100;
const BUSY_PAUSE_MS = 1000;

/** One try. It logs a compaction, or a failure whose reason it returns. Each failure in a row halves what is tried. */
export async function compact(
  step: Step,
  endpoint: Endpoint,
  trigger: Compaction["trigger"],
  instructions = "",
): Promise<string | undefined> {
  const { job, conversation, signal } = step;
  const { messages, request } = conversation;
  const failures = job.state().compactionFailures % MAX_COMPACTION_FAILURES;
  const window = (await windowOf(endpoint)) ?? ASSUMED_WINDOW;
  // A provider that has refused the request has less room than that, whatever its window is said to be.
  const room = (trigger === "reactive" ? Math.min(window, conversation.estimate()) : window) / 2 ** failures;

  try {
    const cut =
      trigger === "manual" ? messages.length : cutOf(messages, Math.min(room, tokensOfMessages(messages)) * KEPT_SHARE);
    const keptFromSeq = messages[cut]?.seq ?? conversation.seq + 1;
    const summary = await summarise(
      step,
      endpoint,
      messages.slice(0, cut),
      Math.max(MIN_ROOM_TOKENS, room * SUMMARISED_SHARE),
      instructions,
    );
    const isRequestGone = request?.role === "user" && request.seq < keptFromSeq && !step.turn.answered;
    const continuity = {
      request: isRequestGone ? clip(request.text, Math.max(MIN_ROOM_TOKENS, room * KEPT_SHARE) * BYTES_PER_TOKEN) : "",
      changedFiles: [...conversation.changedFiles].slice(-MAX_CHANGED_FILES),
      openTodos: job.state().todos.flatMap(({ content, status }) => (status === "completed" ? [] : content)),
    };
    // The notes are given again, so they are not freed.
    const notes = [...conversation.context].map(([name, text]) => ({
      role: "user" as const,
      text: tagged("context", { name }, text),
    }));
    const tokensAfter = conversation.estimate([
      ...notes,
      ...conversation.compacted({ summary, continuity, keptFromSeq }),
    ]);
    if (tokensAfter >= conversation.estimate())
      throw new TillerError("contextOverflow", "The summary was no shorter than what it would replace.");
    const tokensBefore = conversation.tokens();
    await job.append(() => [
      { type: "context.compacted", trigger, summary, keptFromSeq, tokensBefore, tokensAfter, continuity },
    ]);
    return undefined;
  } catch (error) {
    if (signal.aborted || !isKind(error, "contextOverflow", "providerBusy", "providerRefused")) throw error;
    await job.append(() => [{ type: "context.compactionFailed", error: error.message }]);
    if (error instanceof ModelError && error.kind === "providerBusy")
      await sleep(BUSY_PAUSE_MS * (failures + 1), undefined, { signal });
    return error.message;
  }
}
