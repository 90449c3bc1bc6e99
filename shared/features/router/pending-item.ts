import type { SessionState } from "../../protocol/session";
import { isActive, statusOf } from "../../state/status";
import { describeGoalEnd } from "../goals/state";
import { spendPauseOf } from "../spend/state";
import type { Need } from "./protocol";

/** Returns an inactive session's item in Needs You. A review has no detail here, because the last reply describes it. */
export function pendingItemOf(state: SessionState): { kind: Need["kind"]; detail?: string } | undefined {
  const { kind, goal, worktree, hasChanges, pausedFor } = state;
  const status = statusOf(state);
  if (isActive(status) || state.dismissedAt >= state.activeAt) return undefined;
  const hasWork = hasChanges && worktree && !worktree.isRemoved;
  if (kind === "speculation") return hasWork && goal ? { kind: "offer", detail: describeGoalEnd(goal) } : undefined;
  const pause = spendPauseOf(state);
  // A pause at the budget of triggers and initiative is listed once for all sessions, so no session has an item for it.
  if (pause) return pause.scope === "automation" ? undefined : { kind: "spend", detail: pause.reason };
  if (pausedFor) return { kind: "stuck", detail: pausedFor };
  if (goal?.status === "blocked") return { kind: "stuck", detail: describeGoalEnd(goal) };
  if (kind === "worker" && status !== "idle")
    return { kind: "stuck", detail: state.lastTurnError ?? "Its process ended." };
  return hasWork ? { kind: "review" } : undefined;
}
