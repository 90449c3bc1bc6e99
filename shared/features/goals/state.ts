import type { SessionEvent } from "../../protocol/events";
import type { SessionState } from "../../protocol/session";
import { waitsForTasks } from "../../state/calls";
import type { FeatureFold } from "../../state/fold";
import { t, tCount } from "../../state/language";
import { addSpend, NO_SPEND, spendOf } from "../../state/spend";
import { tagged } from "../../state/tagged";
import { describeDuration, shortNumber } from "../../state/wording";
import type { Goal, GoalBudget, GoalStatus } from "./protocol";

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__)\/|[._-](test|spec)s?\.[^/]+$|(^|\/)(test_|conftest\.|(jest|vitest)\.config|\.mocharc)[^/]*$|[a-z]Tests?\.\w+$/;
const NAMED_SCRIPT = /\.\/[^\s"';&|]+|[^\s"';&|]+\.(sh|bash|[cm]?[jt]s|py|rb|ps1)\b/g;
/** Each of these programs reads the commands that it runs from the file beside it. */
const SCRIPT_FILES: [RegExp, string][] = [
  [/\b(npm|pnpm|yarn|bun)\b/, "package.json"],
  [/\bmake\b/, "Makefile"],
];
const MAX_CHANGED_TESTS = 50;

export const GOAL_STATUSES: Record<GoalStatus, string> = {
  active: "Working",
  waiting_user: "Waiting for you",
  waiting_external: "Waiting for agents",
  paused: "Paused",
  complete: "Reached",
  blocked: "Blocked",
  cancelled: "Cancelled",
};

/** Whether the server is still working towards the goal, which includes waiting for the user or for agents. */
export function isGoalInProgress(
  goal: Goal | null,
): goal is Goal & { status: "active" | `waiting_${"user" | "external"}` } {
  return goal?.status === "active" || goal?.status === "waiting_user" || goal?.status === "waiting_external";
}

export function isCheckDue({ goal, turn, tasks }: SessionState): boolean {
  return isGoalInProgress(goal) && Boolean(turn?.answered && turn.replies && !turn.isChecked) && !tasks.length;
}

export const goalFold: FeatureFold<"goal"> = {
  initial: () => ({ goal: null }),

  reduce: (state, event) =>
    state.goal || event.type === "goal.set"
      ? { ...changesToTurn(state, event), goal: reduceGoal(state, event) }
      : undefined,

  messageForModel: ({ source, text }) =>
    source === "goal" ? tagged("context", { name: "goal progress" }, text) : undefined,
};

/** A turn is checked once after each reply, and again if the goal is replaced or resumed. */
function changesToTurn({ turn }: SessionState, event: SessionEvent): Partial<SessionState> | undefined {
  const withCheck = (isChecked: boolean): SessionState["turn"] => turn && { ...turn, isChecked };
  if (event.type === "goal.set" || (event.type === "goal.updated" && event.changes.status === "active"))
    return { inboxHeld: false, turn: withCheck(false) };
  if (event.type === "model.replied") return { turn: withCheck(false) };
  return event.type === "goal.checked" ? { turn: withCheck(true) } : undefined;
}

function reduceGoal(state: SessionState, event: SessionEvent): Goal | null {
  const before = state.goal && { ...state.goal, spent: spentAt(state.goal, event.at), countedAt: event.at };
  const goal = event.type === "goal.set" ? newGoal(event) : before && { ...before, ...changesOf(before, state, event) };
  return isGoalInProgress(goal) ? { ...goal, status: statusIn(state) } : goal;
}

export function spentAt({ spent, status, countedAt }: Goal, time: number): Goal["spent"] {
  const isTicking = status === "active" || status === "waiting_external";
  return isTicking ? { ...spent, seconds: spent.seconds + Math.max(0, time - countedAt) / 1000 } : spent;
}

/** Returns the reason to stop if any part of the budget is used up. */
export function spentBudgetReason(budget: GoalBudget, spent: Goal["spent"]): string | undefined {
  const part = PARTS.find((name) => spent[name] >= (budget[name] ?? Infinity));
  return part && `The goal's budget of ${AMOUNTS[part](budget[part] ?? 0)} is spent.`;
}

/** Returns text such as "2 turns of 50 · 14K tokens · $0.03 · 41 s". */
export function describeSpend(goal: Goal, now: number): string {
  const spent = spentAt(goal, now);
  // A cost of zero is left out, because a model with no known price would seem to be free.
  const described = PARTS.filter((part) => part !== "usd" || spent.usd || goal.budget.usd).map((part) => {
    const limit = goal.budget[part];
    const used = AMOUNTS[part](spent[part]);
    return limit === undefined ? used : t("{0} of {1}", used, AMOUNTS[part](limit).replace(/ (turn|token)s?$/, ""));
  });
  return described.join(" · ");
}

export function describeGoalEnd({ status, reason, lastCheck, check, changedTests }: Goal): string {
  const how = lastCheck?.judged ? "a model judged it, and no command checked it" : `${check ?? ""} passed`;
  const ending = status === "complete" ? `Goal reached: ${how}.` : `Goal ${status}. ${reason ?? ""}`.trim();
  return changedTests.length ? `${ending} Changed meanwhile, and worth a look: ${changedTests.join(", ")}.` : ending;
}

const PARTS = ["turns", "tokens", "usd", "seconds"] as const;
const AMOUNTS: Record<keyof GoalBudget, (amount: number) => string> = {
  turns: (amount) => tCount(amount, "{0} turn", "{0} turns"),
  tokens: (amount) => t("{0} tokens", shortNumber(amount)),
  usd: (amount) => `$${amount.toFixed(amount && amount < 0.1 ? 3 : 2)}`,
  seconds: (amount) => describeDuration(1000 * amount),
};

function newGoal({ terms, at }: SessionEvent<"goal.set">): Goal {
  return {
    ...terms,
    status: "active",
    reason: null,
    untilUserSpeaks: false,
    spent: { turns: 0, tokens: 0, usd: 0, seconds: 0 },
    countedAt: at,
    lastCheck: null,
    changedTests: [],
    hasChanged: false,
    idleTurns: 0,
    spentOfDefault: NO_SPEND,
  };
}

function changesOf(goal: Goal, state: SessionState, event: SessionEvent): Partial<Goal> {
  const resumed = { status: "active", reason: null, untilUserSpeaks: false, idleTurns: 0 } as const;
  const { spent } = goal;
  if (event.type === "goal.updated") {
    const { changes } = event;
    const renewed = goal.isPausedForSpend && { isPausedForSpend: false, spentOfDefault: NO_SPEND };
    if (changes.status === "active") return { ...changes, ...resumed, ...renewed };
    return changes.status === "cancelled" ? { ...changes, ...renewed } : changes;
  }
  if (event.type === "message.queued") {
    const { source, command, isRetry } = event.message;
    return goal.untilUserSpeaks && (isRetry || (source === "user" && !command)) ? resumed : {};
  }
  if (event.type === "files.changed" && goal.status !== "complete" && goal.status !== "cancelled")
    return changesToFiles(goal, state, event);
  if (event.type === "conversation.rewound") return { untilUserSpeaks: false };
  // A goal's last turn and its agents can end after the goal has stopped, and what they spend still counts.
  const isOver = goal.status === "complete" || goal.status === "cancelled";
  if (!isGoalInProgress(goal) && !state.turn?.isOfGoal && (event.type !== "task.ended" || isOver)) return {};
  if (event.type === "goal.checked") {
    const { passed, judged, output } = event;
    return {
      lastCheck: { passed, judged, output },
      hasChanged: false,
      idleTurns: goal.hasChanged ? 0 : goal.idleTurns + 1,
    };
  }
  if (!("usage" in event)) return {};
  const { inputTokens, outputTokens, costUsd } = event.usage;
  const isFirstReply = event.type === "model.replied" && (state.turn?.replies === 1 || !spent.turns);
  const turns = spent.turns + Number(isFirstReply);
  return {
    spent: { ...spent, turns, tokens: spent.tokens + inputTokens + outputTokens, usd: spent.usd + (costUsd ?? 0) },
    spentOfDefault: addSpend(goal.spentOfDefault, spendOf(event.usage)),
  };
}

function changesToFiles(
  goal: Goal,
  { workDir }: SessionState,
  { origin, changes, unattributed = [] }: SessionEvent<"files.changed">,
): Partial<Goal> {
  if (origin !== "captured" && origin !== "observed") return {};
  // Unattributed changes count too. A passing check is just as doubtful if a slow command or the user changed its tests.
  const names = [...changes, ...unattributed]
    .filter(({ before, after }) => before?.id !== after?.id || before?.mode !== after?.mode)
    .map(({ path }) => (path.startsWith(workDir) ? path.slice(workDir.length + 1) : path).replaceAll("\\", "/"));
  const ofCheck = filesNamedBy(goal.check ?? "");
  const tests = names.filter((name) => isTestFile(name) || ofCheck.includes(name));
  return {
    hasChanged: goal.hasChanged || names.length > 0,
    changedTests: [...new Set([...goal.changedTests, ...tests])].slice(0, MAX_CHANGED_TESTS),
  };
}

export function isTestFile(name: string): boolean {
  return TEST_FILE.test(name);
}

/** The scripts that a check runs, as far as its command shows. */
export function filesNamedBy(check: string): string[] {
  return [
    ...[...check.matchAll(NAMED_SCRIPT)].map(([name]) => name.replace(/^\.\//, "")),
    ...SCRIPT_FILES.flatMap(([program, file]) => (program.test(check) ? file : [])),
  ];
}

function statusIn({ approvals, turn, tasks }: SessionState): GoalStatus {
  if (approvals.length || turn?.waitingForKey) return "waiting_user";
  const isWaiting = turn ? waitsForTasks(turn) || turn.waitingForMachine : tasks.length > 0;
  return isWaiting ? "waiting_external" : "active";
}
