import type { SessionState } from "../../protocol/session";
import { isActive, statusOf } from "../../state/status";
import { describeEnd } from "../goals/state";
import { spendPauseOf } from "../spend/state";
import type { Need } from "./protocol";

/** What a session at rest has left for the user. A review has no detail here, as its last reply tells of it. */
export function pendingItemOf(state: SessionState): { kind: Need["kind"]; detail?: string } | undefined {
  const { kind, goal, worktree, hasChanges, pausedFor } = state;
  const status = statusOf(state);
  if (isActive(status) || state.dismissedAt >= state.activeAt) return undefined;
  const hasWork = hasChanges && worktree && !worktree.isRemoved;
  if (kind === "speculation") return hasWork && goal ? { kind: "offer", detail: describeEnd(goal) } : undefined;
  const pause = spendPauseOf(state);
  // All that has paused at the budget of triggers and initiative is listed once, and not for each session.
  if (pause) return pause.scope === "automation" ? undefined : { kind: "spend", detail: pause.reason };
  if (pausedFor) return { kind: "stuck", detail: pausedFor };
  if (goal?.status === "blocked") return { kind: "stuck", detail: describeEnd(goal) };
  if (kind === "worker" && status !== "idle")
    return { kind: "stuck", detail: state.lastTurnError ?? "Its process ended." };
  return hasWork ? { kind: "review" } : undefined;
}
