// Spend caps and goals' budgets. A request counts against its session and all that it works for.

import { TillerError } from "../../../shared/protocol/errors";
import type { SpendCap } from "../../../shared/protocol/model";
import type { SessionState } from "../../../shared/protocol/session";
import { isPursued, overspent, spentAt } from "../../../shared/state/goal";
import { usageSince } from "../../../shared/state/session";
import { hasPrice } from "../../platform/models/prices";
import type { Endpoint } from "../../platform/models/request";
import type { Services } from "../services";
import { ancestorsOf } from "../sessions/lineage";

interface Spend {
  tokens: number;
  usd: number;
}

export async function requireBudget(services: Services, state: SessionState, endpoint: Endpoint): Promise<void> {
  const { session } = (await services.settings.user()).settings.spendCaps ?? {};
  for (const one of [state, ...(await ancestorsOf(services.log, state))]) {
    const { usage, pricedUsd, spendCap, goal, turn } = one;
    const cap = spendCap ?? session;
    if (!cap && !isPursued(goal)) continue;
    const underWay = await spendOfTasks(services, one);
    if (cap) {
      const spent = sum(underWay, { tokens: usage.inputTokens + usage.outputTokens, usd: pricedUsd });
      const next = `Raise ${spendCap ? "its spendCap" : "spendCaps.session in your settings"} to go on.`;
      await requireBelow("This session's", cap, spent, next, endpoint);
    }
    if (!isPursued(goal)) continue;
    const spent = { ...spentAt(goal, Date.now()), ...sum(underWay, goal.spent) };
    // A turn that has begun may end.
    const isNewTurn = one === state && !turn?.replies;
    const reason =
      overspent(goal.budget, isNewTurn ? spent : { ...spent, turns: -1 }) ??
      (await unpriced("The goal's budget", goal.budget, endpoint));
    if (reason) throw new TillerError("goalBudget", reason);
  }
  await requireDayBudget(services, endpoint);
}

export async function requireDayBudget(services: Services, endpoint: Endpoint): Promise<void> {
  const { day } = (await services.settings.user()).settings.spendCaps ?? {};
  if (!day) return;
  const raise = services.team?.isTenant
    ? "Ask the server's operator to raise it"
    : "Raise spendCaps.day in your settings";
  const next = `${raise}, or wait until tomorrow.`;
  await requireBelow("Today's", day, await services.store.ledger.today(), next, endpoint);
}

async function requireBelow(
  whose: string,
  cap: SpendCap,
  spent: Spend,
  next: string,
  endpoint: Endpoint,
): Promise<void> {
  const reason =
    spent.tokens >= (cap.tokens ?? Infinity)
      ? `${whose} cap of ${cap.tokens} tokens is reached (${spent.tokens} spent). ${next}`
      : spent.usd >= (cap.usd ?? Infinity)
        ? `${whose} cap of $${cap.usd} is reached ($${spent.usd.toFixed(4)} spent). ${next}`
        : await unpriced(`${whose} cap`, cap, endpoint);
  if (reason) throw new TillerError("spendCap", reason);
}

async function unpriced(what: string, { usd }: SpendCap, endpoint: Endpoint): Promise<string | undefined> {
  if (usd === undefined || (await hasPrice(endpoint))) return undefined;
  return `${what} is in dollars, and the price of ${endpoint.ref} is unknown. Set its price, or cap tokens instead.`;
}

/** A task's spend joins its parent's only when it ends. */
async function spendOfTasks(services: Services, { tasks }: SessionState): Promise<Spend> {
  let total = { tokens: 0, usd: 0 };
  for (const { taskId, usageBefore } of tasks) {
    const task = await services.log.state(taskId);
    const { inputTokens, outputTokens, costUsd } = usageSince(task.usage, usageBefore);
    total = sum(
      sum(total, { tokens: inputTokens + outputTokens, usd: costUsd ?? 0 }),
      await spendOfTasks(services, task),
    );
  }
  return total;
}

function sum(a: Spend, b: Spend): Spend {
  return { tokens: a.tokens + b.tokens, usd: a.usd + b.usd };
}
