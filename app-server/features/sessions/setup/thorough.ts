// Tries each thing that Tiller needs of a model against the real service.

import { randomUUID } from "node:crypto";
import { isKind, messageOf } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { describeCost, textOfParts } from "../../../../shared/state/wording";
import { ModelError } from "../../../platform/models/errors/model-error";
import { priceUsage } from "../../../platform/models/prices";
import { Reply } from "../../../platform/models/reply";
import type { Endpoint } from "../../../platform/models/request";
import { TEST_TIMEOUT_MS } from "./connection-test";
import { sendProbe, tryToolRound, withoutLessons, type Prober, type ToolRound } from "./probe";
import { reportOf, type Check } from "./report";

type Outcome = Omit<Check, "name">;

/** A PNG of 64 by 64 pixels, green on the left and yellow on the right. */
const PICTURE =
  "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAAT0lEQVR42u3PMQ0AAAgDsPlXhbMhgYuvSQ00mbxqf0VAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBA4LIROPE8VgGrvwAAAABJRU5ErkJggg==";
/** They make over 5,000 tokens. Some models cache no prefix of less than 4,096. */
const CACHED_LINES = 450;

const ok = (detail: string): Outcome => ({ status: "ok", detail });
const warning = (detail: string): Outcome => ({ status: "warning", detail });

const MODEL_CHECKS: Record<string, (prober: Prober, endpoint: Endpoint) => Promise<Outcome>> = {
  streaming: checkStreaming,
  tools: checkParallelCalls,
  reasoning: checkReasoning,
  images: checkImages,
  caching: checkCaching,
};

/** `basics` are the checks of the installation, which come first in the result. */
export async function checkThoroughly(
  { services, signal }: Prober,
  ref: string | null,
  basics: Check[],
): Promise<Result<"server/doctor">> {
  const { models, settings } = services;
  const user = (await settings.user()).settings;
  const isUnusable = basics.some(({ name, status }) => name === "model" && status === "error");
  if (isUnusable) return { checks: basics, report: reportOf(services, user, { basics, checks: [] }) };

  const endpoint = await withoutLessons(services, await models.endpoint(user, ref));
  const replies: Reply[] = [];
  const prober = { services, signal, timeoutMs: TEST_TIMEOUT_MS, onReply: (reply: Reply) => replies.push(reply) };
  const checks: Check[] = [];
  for (const [name, check] of Object.entries(MODEL_CHECKS)) {
    try {
      if (checks[0]?.status === "error")
        checks.push({ name, ...warning("Not tried, since the first request failed.") });
      else checks.push({ name, ...(await check(prober, endpoint)) });
    } catch (error) {
      if (isKind(error, "cancelled")) throw error;
      checks.push({ name, status: "error", detail: messageOf(error) });
    }
  }
  const notices = new Set(replies.flatMap((reply) => reply.notices));
  checks.push(...[...notices].map((notice) => ({ name: "requests", ...warning(notice) })));
  checks.push({ name: "cost", ...ok(await describeSpend(endpoint, replies)) });
  const learned = await models.learned.get(endpoint);
  return { checks: [...basics, ...checks], report: reportOf(services, user, { basics, checks, endpoint, learned }) };
}

async function checkStreaming(prober: Prober, endpoint: Endpoint): Promise<Outcome> {
  const startedAt = Date.now();
  const arrivals: number[] = [];
  const reply = new Reply(() => arrivals.push(Date.now()));
  const text = "Count from one to forty in words, on one line.";
  await sendProbe(prober, endpoint, { messages: [{ role: "user", text }] }, reply);
  const [firstAt = Date.now()] = arrivals;
  const wait = `${((firstAt - startedAt) / 1000).toFixed(1)} s`;
  if (reply.stopReason !== "done") return warning(`The reply ended with the reason ${reply.stopReason}.`);
  if (arrivals.length < 2) return warning(`The reply came in one piece, after ${wait}.`);
  return ok(`The reply came in ${arrivals.length} pieces, the first after ${wait}.`);
}

async function checkParallelCalls(prober: Prober, endpoint: Endpoint): Promise<Outcome> {
  const text = 'Call LookUpCode twice in one reply, for the doors "front" and "back". Then reply with the codes.';
  const round = await tryToolRound(prober, endpoint, text);
  if (!round.calls.length) return { status: "error", detail: "The model did not call the tool." };
  if (round.calls.length === 1) return flawOf(round) ?? warning("The model makes one call at a time.");
  return flawOf(round) ?? ok(`It made ${round.calls.length} calls in one reply, and read their results.`);
}

async function checkReasoning(prober: Prober, endpoint: Endpoint): Promise<Outcome> {
  const puzzle = "Think it through: which is the smallest prime above 200 whose digits add up to 13?";
  const text = `${puzzle} Call LookUpCode with that number as the door. Then reply with the code.`;
  const round = await tryToolRound(prober, endpoint, text, "high");
  // Claude's thinking before a call may come as a progress note, which is text that is sent back as thinking.
  const hasReasoned = round.first.parts.some(
    ({ type, native }) => type === "reasoning" || (native as { type?: string } | undefined)?.type === "thinking",
  );
  if (!hasReasoned) return warning("The model sent no reasoning at the effort high.");
  if (!round.calls.length) return warning("The model reasoned, but called no tool, so nothing was sent back.");
  return flawOf(round) ?? ok("The model reasoned, and the next request with that reply in it was accepted.");
}

function flawOf({ areCallsValid, hasReadResults }: ToolRound): Outcome | undefined {
  if (!areCallsValid) return warning("A call had a wrong name or input.");
  return hasReadResults ? undefined : warning("The model ignored the tool's result.");
}

async function checkImages(prober: Prober, endpoint: Endpoint): Promise<Outcome> {
  if (endpoint.images === false) return ok("Not tried, since the settings say that the model takes no images.");
  const images = [{ blobId: "picture", mediaType: "image/png" }];
  const messages = [{ role: "user" as const, text: "Name the two colours in this picture, in English.", images }];
  try {
    const { parts } = await sendProbe(prober, endpoint, { messages, imageData: new Map([["picture", PICTURE]]) });
    const answer = textOfParts(parts);
    const hasSeen = /green/i.test(answer) && /yellow/i.test(answer);
    return hasSeen
      ? ok("The model named a picture's colours.")
      : warning("The model did not name a picture's colours.");
  } catch (error) {
    if (!(error instanceof ModelError) || error.details.objectsTo !== "images") throw error;
    return warning(`The model takes no images, so Tiller leaves them out. ${error.message}`);
  }
}

async function checkCaching(prober: Prober, endpoint: Endpoint): Promise<Outcome> {
  const lines = Array.from(
    { length: CACHED_LINES },
    (_, index) => `Door ${index} opens on to hall ${index % 7}, and is shut.`,
  );
  // The id keeps an earlier run's cache from answering for this one.
  const cacheKey = randomUUID();
  const system = `This is connection test ${cacheKey}.\n${lines.join("\n")}`;
  const question = { role: "user" as const, text: "Reply with the word OK." };
  const { parts } = await sendProbe(prober, endpoint, { system, cacheKey, messages: [question] });
  const messages = [question, { role: "assistant" as const, model: endpoint.ref, parts }, question];
  const { tokens } = await sendProbe(prober, endpoint, { system, cacheKey, messages });
  const share = `${tokens.cacheReadTokens} of the second request's ${tokens.inputTokens} input tokens came from the cache.`;
  return tokens.cacheReadTokens ? ok(share) : warning(`${share} The server may not cache, or may not report it.`);
}

async function describeSpend(endpoint: Endpoint, replies: Reply[]): Promise<string> {
  let tokens = 0;
  let usd: number | null = 0;
  for (const reply of replies) {
    const { inputTokens, outputTokens, costUsd } = (await priceUsage(endpoint, reply.tokens)).usage;
    tokens += inputTokens + outputTokens;
    usd = usd === null || costUsd === null ? null : usd + costUsd;
  }
  return `${tokens} tokens, ${describeCost(usd)}`;
}
