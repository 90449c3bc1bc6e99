// Tells the user when the model's server has too small a window, which some servers hide by cutting the conversation.

import { howToRaiseWindow } from "../../platform/models/catalogue/small-window";
import { isLocal } from "../../platform/models/catalogue/catalogue";
import type { Reply } from "../../platform/models/reply";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import { tokensOfOptionalParts, tokensOfRequest } from "../../platform/models/size";
import type { Conversation } from "./conversation";
import { showNotice, type Step } from "./step";

/** If a server counts less than this share of a request, it has cut that request. No tokenizer differs that much. */
const CUT_SHARE = 0.35;
const MIN_CUT_TOKENS = 5000;
/** The same holds for what a request adds to the one before it. */
const STALLED_SHARE = 0.2;
const MIN_GROWTH_TOKENS = 2000;

interface Count {
  ref: string;
  /** The estimate of the text that every server must count. */
  sent: number;
  /** The estimate of the reasoning and images, which a server may count or drop. */
  optional: number;
  counted: number;
}

const lastCounts = new WeakMap<Conversation, Count>();

export async function warnOfSmallWindow(step: Step, endpoint: Endpoint): Promise<void> {
  const warning = await step.services.models.catalogue.warningFor(endpoint);
  if (warning) await showNotice(step, warning);
}

export async function warnIfTruncated(
  step: Step,
  endpoint: Endpoint,
  request: ModelRequest,
  { tokens }: Reply,
): Promise<void> {
  const { api, ref, provider, profile } = endpoint;
  if (!tokens.inputTokens || (api !== "openai-chat" && !isLocal(endpoint))) return;
  const optional = tokensOfOptionalParts(request.messages);
  const count = { ref, sent: tokensOfRequest(request) - optional, optional, counted: tokens.inputTokens };
  const last = lastCounts.get(step.conversation);
  const isComparable = last?.ref === ref && count.sent >= last.sent;
  const growth = isComparable ? count.sent - last.sent : 0;
  // Small steps add up, until they are enough to tell by.
  if (!isComparable || growth >= MIN_GROWTH_TOKENS) lastCounts.set(step.conversation, count);

  const isCut = count.sent >= MIN_CUT_TOKENS && count.counted <= count.sent * CUT_SHARE;
  const hasStalled =
    last && growth >= MIN_GROWTH_TOKENS && count.counted - (last.counted - last.optional) < growth * STALLED_SHARE;
  if (!isCut && !hasStalled) return;
  const cause = `${provider} counts far fewer tokens than it was sent, so it is dropping part of the conversation.`;
  await showNotice(step, `${cause} ${howToRaiseWindow(profile)}`);
}
