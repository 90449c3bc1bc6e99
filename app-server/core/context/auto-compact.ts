// Decides when the conversation is compacted automatically.

import { problemOf, TillerError } from "../../../shared/protocol/errors";
import { windowOf } from "../../platform/models/prices";
import { outputLimitOf, type Endpoint } from "../../platform/models/request";
import type { Step } from "../agent/step";
import { MIN_FREED_TOKENS, tokensToFree } from "./cut";
import { MAX_COMPACTION_FAILURES } from "./failure-limit";

export const FULL_SHARE = 0.8;
/** No listed model's window is nearly full below this size, so the model list, which is slow to load, is not needed. */
const SURELY_FITS_TOKENS = 6000;

const NEXT_STEP = "Run /compact to try again, pick a model with a larger window, or start a new chat.";

/** Compacts if that is due. Returns whether it tried, after which the request has to be prepared again. */
export async function compactIfNeeded(step: Step, endpoint: Endpoint): Promise<boolean> {
  const { services, state, turn, conversation } = step;
  const isRefused = turn.overflow === "refused";
  if (!isRefused) {
    const isOff =
      state.compactionFailures >= MAX_COMPACTION_FAILURES ||
      (await services.settings.user()).settings.autoCompact === false;
    if (isOff || !conversation.hasGrownSinceCompaction || !(await isNearlyFull(step, endpoint))) return false;
  }
  const outcome = await (await import("./compact")).compact(step, endpoint, isRefused ? "reactive" : "auto");
  if (typeof outcome === "string" || state.compactionFailures + 1 < MAX_COMPACTION_FAILURES) return true;
  throw new TillerError(
    "contextOverflow",
    `The context is full, and compacting it failed ${MAX_COMPACTION_FAILURES} times. ${outcome.failure} ${NEXT_STEP}`,
  );
}

/**
 * Logs that the provider found the request too long, so that the next step compacts and retries. A second overflow
 * throws.
 */
export async function noteOverflow({ runner, state, turn }: Step, error: TillerError): Promise<void> {
  if (turn.overflow) throw error;
  if (state.compactionFailures >= MAX_COMPACTION_FAILURES) {
    throw new TillerError(
      "contextOverflow",
      `The context is full, and compaction is off after ${MAX_COMPACTION_FAILURES} failures. ${NEXT_STEP}`,
    );
  }
  await runner.append(() => [{ type: "context.overflowed", error: problemOf(error) }]);
}

async function isNearlyFull({ conversation, state }: Step, endpoint: Endpoint): Promise<boolean> {
  const tokens = conversation.tokens();
  if (!endpoint.contextWindow && !endpoint.rules.contextWindow && tokens < SURELY_FITS_TOKENS) return false;
  const window = (await windowOf(endpoint)) ?? Infinity;
  // A provider rejects a request that leaves no room for the output limit. A window in the settings is the user's own
  // allowance for the conversation, so only their own limit comes out of it.
  const outputLimit = endpoint.contextWindow ? endpoint.maxOutputTokens : outputLimitOf(endpoint, state.effort);
  if (tokens < Math.min(FULL_SHARE * window, window - Math.min(outputLimit ?? 0, window / 2))) return false;
  // If the provider counts more tokens than we estimate, a compaction frees proportionally more.
  return (tokensToFree(conversation.messages) * tokens) / conversation.estimate() > MIN_FREED_TOKENS;
}
