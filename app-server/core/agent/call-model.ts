// The one way from a session to a model, so that no request escapes the spend caps.

import { TillerError } from "../../../shared/protocol/errors";
import type { SpendCap } from "../../../shared/protocol/model";
import { account, hasPrice } from "../../platform/models/prices";
import { Reply } from "../../platform/models/reply";
import type { Endpoint, ModelRequest } from "../../platform/models/request";
import type { Step } from "./step";

export async function callModel(step: Step, endpoint: Endpoint, request: ModelRequest, reply: Reply): Promise<void> {
  await requireBudget(step, endpoint);
  await step.services.models.stream(endpoint, request, reply, step.signal);
}

/** A request that is no part of the conversation, such as for a summary. It offers no tools. */
export async function askAside(step: Step, endpoint: Endpoint, system: string, text: string): Promise<Reply> {
  const reply = new Reply();
  const request: ModelRequest = {
    system,
    tools: [],
    messages: [{ role: "user", text }],
    effort: "default",
    cacheKey: "aside",
  };
  await callModel(step, endpoint, request, reply).finally(() => recordUsage(step, endpoint, reply));
  step.signal.throwIfAborted();
  return reply;
}

/** For a reply that is not logged itself. */
export async function recordUsage({ job }: Step, endpoint: Endpoint, { tokens }: Reply): Promise<void> {
  if (!tokens.inputTokens && !tokens.outputTokens) return;
  const { usage } = await account(endpoint, tokens);
  await job.append(() => [{ type: "usage.recorded", usage }]);
}

async function requireBudget({ services: { settings, store }, job }: Step, endpoint: Endpoint): Promise<void> {
  const { usage, spendCap } = job.state();
  const { session, day } = (await settings.user()).settings.spendCaps ?? {};

  async function check(
    whose: string,
    cap: SpendCap,
    spent: { tokens: number; usd: number },
    next: string,
  ): Promise<void> {
    const refuse = (reason: string): never => {
      throw new TillerError("spendCap", reason);
    };
    if (spent.tokens >= (cap.tokens ?? Infinity))
      refuse(`${whose} cap of ${cap.tokens} tokens is reached (${spent.tokens} spent). ${next}`);
    if (cap.usd === undefined) return;
    if (spent.usd >= cap.usd)
      refuse(`${whose} cap of $${cap.usd} is reached ($${spent.usd.toFixed(4)} spent). ${next}`);
    if (!(await hasPrice(endpoint)))
      refuse(
        `${whose} cap is in dollars, and the price of ${endpoint.ref} is unknown. Set its price, or cap tokens instead.`,
      );
  }

  const own = spendCap ?? session;
  const spent = { tokens: usage.inputTokens + usage.outputTokens, usd: job.state().pricedUsd };
  if (own)
    await check(
      "This session's",
      own,
      spent,
      `Raise ${spendCap ? "its spendCap" : "spendCaps.session in your settings"} to go on.`,
    );
  if (day)
    await check(
      "Today's",
      day,
      await store.ledger.today(),
      "Raise spendCaps.day in your settings, or wait until tomorrow.",
    );
}
