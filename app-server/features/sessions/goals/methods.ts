// What the user does with a goal.

import type { GoalConfig, goalMethods } from "../../../../shared/features/goals/protocol";
import { isGoalInProgress, spentBudgetReason, spentAt } from "../../../../shared/features/goals/state";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { startOf } from "../../../../shared/state/wording";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { withoutUndefined } from "../../../core/sessions/create";
import { requireNotCoordinator, requireWritable } from "../../../core/sessions/guards";
import { learnSecretsBeforeLogging } from "../../../core/sessions/learn-secrets";
import { postMessage } from "../../../core/sessions/post";
import type { Hosts } from "../../../platform/store/hosts";
import { leaveGoal, withdrawGoalMessages } from "./turn-rules";

const DEFAULT_CONFIG = { criteria: [], check: null, checkTimeoutSeconds: 600, checkPasses: 1 };
const DEFAULT_BUDGET = { turns: 50 };
const NOTHING_SPENT = { turns: 0, tokens: 0, usd: 0, seconds: 0 };

export function handlers(services: Services): Pick<Handlers, keyof typeof goalMethods> {
  const { log, hosts } = services;
  async function change(sessionId: string, decide: (state: SessionState) => Draft[]): Promise<Result<"goal/set">> {
    const goal = requireGoal((await log.append(sessionId, decide)).state);
    return { status: goal.status, goal };
  }
  return {
    async "goal/set"({ sessionId, ...given }) {
      await learnSecretsBeforeLogging(services, { sessionId });
      return change(sessionId, (state) => setGoal(services, state, given, "user"));
    },
    "goal/update": ({ sessionId, ...given }) => change(sessionId, (state) => updateGoal(hosts, state, given)),
    async "goal/get"({ sessionId }) {
      const { goal } = await log.recover(sessionId);
      return { status: goal?.status ?? null, goal };
    },
  };
}

/** `source` is `goal` if the conversation already shows the user's words, which are then not repeated. */
export function setGoal(
  services: Services,
  state: SessionState,
  given: Omit<Params<"goal/set">, "sessionId">,
  source: "user" | "goal",
): Draft[] {
  requireWritable(services, state);
  requireNotCoordinator(state, "have a goal");
  const budget = Object.keys(withoutUndefined(given.budget ?? {})).length ? given.budget : undefined;
  const terms: GoalConfig = {
    ...DEFAULT_CONFIG,
    ...(withoutUndefined(given) as Pick<GoalConfig, "objective">),
    budget: budget ?? DEFAULT_BUDGET,
  };
  const reason = spentBudgetReason(terms.budget, NOTHING_SPENT);
  const text = source === "user" ? terms.objective : "Start on the goal.";
  const isNamedByCommand = source === "goal" && /^\/goal\b/i.test(state.title);
  return [
    { type: "goal.set", terms },
    ...(isNamedByCommand ? [{ type: "session.updated", changes: { title: startOf(terms.objective) } } as const] : []),
    ...(reason
      ? leaveGoal(state, "blocked", reason)
      : [...withdrawGoalMessages(state), postMessage(services.hosts, { source, text })]),
  ];
}

export function updateGoal(
  hosts: Hosts,
  state: SessionState,
  { status, ...given }: Omit<Params<"goal/update">, "sessionId">,
): Draft[] {
  const goal = requireGoal(state);
  const changes = withoutUndefined(given);
  const edits: Draft[] = Object.keys(changes).length ? [{ type: "goal.updated", changes }] : [];
  if (status !== "active" && (goal.status === "complete" || goal.status === "cancelled")) return edits;
  if (status === "paused" || status === "cancelled") return [...edits, ...leaveGoal(state, status, null)];
  if (!status || isGoalInProgress(goal)) return edits;
  const reason = spentBudgetReason(changes.budget ?? goal.budget, spentAt(goal, Date.now()));
  if (reason) return [...edits, ...leaveGoal(state, "blocked", `${reason} Raise it to continue.`)];
  return [
    ...edits,
    { type: "goal.updated", changes: { status } },
    postMessage(hosts, { source: "goal", text: "The user has resumed the goal. Go on." }),
  ];
}

function requireGoal({ goal }: SessionState): NonNullable<SessionState["goal"]> {
  if (goal) return goal;
  throw new TillerError("notFound", "This session has no goal. Set one with /goal or goal/set.");
}
