// The budgets that apply to a request. It counts against its session, all that the session works for, and the day.

import { SpendPaused, TillerError, type PauseScope } from "../../../shared/protocol/errors";
import type { SessionKind } from "../../../shared/protocol/events";
import type { SpendCap } from "../../../shared/protocol/model";
import type { SessionState } from "../../../shared/protocol/session";
import type { Spend } from "../../../shared/protocol/spend";
import { isPursued, overspent, spentAt } from "../../../shared/features/goals/state";
import { usageSince } from "../../../shared/state/session";
import { addSpend, NO_SPEND, spendOf } from "../../../shared/state/spend";
import { shortNumber } from "../../../shared/state/wording";
import type { Settings } from "../../platform/settings/schema";
import type { Store } from "../../platform/store/store";
import type { Services } from "../services";
import { find } from "../sessions/batch";
import { AUTOMATION, spentPartOf, UNPRICED_TOKENS_PER_USD, type Budget, type Part } from "./budget";

const DEFAULTS: Record<PauseScope, SpendCap> = { goal: { usd: 10 }, worker: { usd: 10 }, automation: { usd: 20 } };
const AUTOMATED_KINDS: SessionKind[] = ["dispatch", "speculation", "initiative"];

type Caps = NonNullable<Settings["spendCaps"]>;

/** Whose request it is. */
export interface Payer {
  /** The session, then those that it works for. Empty for a request of no session. */
  sessions: SessionState[];
  /** It is made for a trigger or initiative, whatever its session is doing. */
  isAutomated?: boolean;
}

/** Whether any budget applies, which takes no read of the store. */
export function hasBudget(caps: Caps, payer: Payer): boolean {
  return Boolean(caps.day ?? caps.session) || isAutomated(payer) || payer.sessions.some(hasOwnBudget);
}

/** The caps that the user has set come first, as going on after a pause would only meet them. */
export async function budgetsOf({ team }: Services, store: Store, caps: Caps, payer: Payer): Promise<Budget[]> {
  const own: Budget[] = [];
  const defaults: Budget[] = [];
  for (const state of payer.sessions) {
    const { sessionId, usage, pricedUsd, spendCap, goal, kind, turn, spentSinceUser } = state;
    const cap = spendCap ?? caps.session;
    if (!cap && !hasOwnBudget(state)) continue;
    const ofTasks = await spendOfTasks(store, state);
    const withTasks = (spent: Partial<Spend>): Spend => addSpend({ ...NO_SPEND, ...spent }, ofTasks);

    if (cap) {
      const spent = withTasks({ tokens: usage.inputTokens + usage.outputTokens, usd: pricedUsd });
      const next = `Raise ${spendCap ? "its spendCap" : "spendCaps.session in your settings"} to go on.`;
      own.push(capBudget(`session ${sessionId}`, "This session's", cap, spent, next));
    }
    const defaultFor = (scope: "goal" | "worker", spent: Spend): Budget[] => {
      const limit = spendCap ? undefined : (caps[scope] ?? (caps.session ? undefined : DEFAULTS[scope]));
      return limit ? [defaultBudget(`${scope} ${sessionId}`, scope, limit, withTasks(spent))] : [];
    };
    if (isPursued(goal)) {
      const { tokens, usd } = goal.budget;
      if ((tokens ?? usd) === undefined) defaults.push(...defaultFor("goal", goal.spentOfDefault));
      else own.push(goalBudget(`goal ${sessionId}`, { tokens, usd }, withTasks(goal.spent)));
    } else if (turn?.isOfGoal) {
      // The turn of a goal that was paused or cancelled goes on to its end, and may be just as endless.
      const { tokens, usd } = goal?.budget ?? {};
      if ((tokens ?? usd) === undefined) defaults.push(...defaultFor("goal", spentSinceUser));
      else defaults.push(defaultBudget(`goal ${sessionId}`, "goal", { tokens, usd }, withTasks(spentSinceUser)));
    } else if (kind === "worker") {
      defaults.push(...defaultFor("worker", spentSinceUser));
    }
  }
  if (caps.day) {
    const raise = team?.isTenant ? "Ask the server's operator to raise it" : "Raise spendCaps.day in your settings";
    const spent = { ...NO_SPEND, ...(await store.ledger.today()) };
    own.push(capBudget("day", "Today's", caps.day, spent, `${raise}, or wait until tomorrow.`));
  }
  if (isAutomated(payer)) defaults.push(await automationBudget({ team }, store, caps));
  return [...own, ...defaults];
}

/** Throws unless some of every budget is left. `unpricedModel` names the request's model if its price is unknown. */
export function requireRemaining(budgets: Budget[], unpricedModel: string | undefined): void {
  for (const budget of budgets) {
    const part = spentPartOf(budget);
    if (part) throw budget.refusal(part);
    if (!unpricedModel || !budget.needsPrice || budget.limit.usd === undefined) continue;
    throw new TillerError(
      budget.refusal("usd").kind,
      `${budget.needsPrice} is in dollars, and the price of ${unpricedModel} is unknown. Set its price, or cap tokens instead.`,
    );
  }
}

/** Throws if a goal has had its turns or its time, which no request can reserve. */
export function requireGoalTurns(sessions: SessionState[]): void {
  for (const [index, { goal, turn }] of sessions.entries()) {
    if (!isPursued(goal)) continue;
    const { turns, seconds } = goal.budget;
    // A turn that has begun may end.
    const isNewTurn = index === 0 && !turn?.replies;
    const reason = overspent({ turns: isNewTurn ? turns : undefined, seconds }, spentAt(goal, Date.now()));
    if (reason) throw new TillerError("goalBudget", reason);
  }
}

/** Why triggers and initiative are paused, or undefined if they are not. */
export async function automationPause(services: Services): Promise<string | undefined> {
  const { spendCaps = {} } = (await services.settings.user()).settings;
  const budget = await automationBudget(services, services.store, spendCaps);
  const part = spentPartOf(budget);
  return part && budget.refusal(part).message;
}

function hasOwnBudget({ spendCap, goal, kind, turn }: SessionState): boolean {
  return Boolean(spendCap ?? turn?.isOfGoal) || isPursued(goal) || kind === "worker";
}

function isAutomated(payer: Payer): boolean {
  return (
    Boolean(payer.isAutomated) || payer.sessions.some((one) => one.isAutomated || AUTOMATED_KINDS.includes(one.kind))
  );
}

async function automationBudget({ team }: Pick<Services, "team">, store: Store, caps: Caps): Promise<Budget> {
  // A tenant's cap for the day is the operator's choice, and says nothing of what the tenant wants.
  const limit = caps.automation ?? (caps.day && !team?.isTenant ? {} : DEFAULTS.automation);
  return defaultBudget(AUTOMATION, "automation", limit, (await store.spending.ofAutomation()).spent);
}

function capBudget(key: string, whose: string, limit: SpendCap, spent: Spend, next: string): Budget {
  const refusal = (part: Part): TillerError =>
    new TillerError(
      "spendCap",
      part === "tokens"
        ? `${whose} cap of ${limit.tokens} tokens is reached (${spent.tokens} spent). ${next}`
        : `${whose} cap of $${limit.usd} is reached ($${spent.usd.toFixed(4)} spent). ${next}`,
    );
  return { key, limit, spent, needsPrice: `${whose} cap`, refusal };
}

function goalBudget(key: string, limit: SpendCap, spent: Spend): Budget {
  const refusal = (): TillerError =>
    new TillerError("goalBudget", overspent(limit, { ...spent, turns: 0, seconds: 0 }) ?? "");
  return { key, limit, spent, needsPrice: "The goal's budget", refusal };
}

function defaultBudget(key: string, scope: PauseScope, limit: SpendCap, spent: Spend): Budget {
  const { usd = 0, tokens = 0 } = limit;
  function refusal(part: Part): TillerError {
    const dollars = spent.unpricedTokens
      ? `$${usd}, which is ${shortNumber(usd * UNPRICED_TOKENS_PER_USD)} tokens of a model with no known price`
      : `$${usd}`;
    const amount = part === "tokens" ? `${shortNumber(tokens)} tokens` : dollars;
    const messages: Record<PauseScope, string> = {
      goal: `The goal has paused at its budget of ${amount}.`,
      worker: `The worker has paused at its budget of ${amount}.`,
      automation: `Triggers and initiative have paused at their daily budget of ${amount}.`,
    };
    return new SpendPaused(scope, `${messages[scope]} Going on allows as much again.`);
  }
  return { key, limit, spent, refusal };
}

/** A task's spend joins its parent's only when it ends. */
async function spendOfTasks(store: Store, { tasks }: SessionState): Promise<Spend> {
  let total = NO_SPEND;
  for (const { taskId, usageBefore } of tasks) {
    const { state } = await find(store, taskId);
    total = [spendOf(usageSince(state.usage, usageBefore)), await spendOfTasks(store, state)].reduce(addSpend, total);
  }
  return total;
}
