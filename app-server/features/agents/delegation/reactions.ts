// Passes a session's events on: a stop goes down to its tasks, and a task's approvals and result go up to its parent.

import type { Task } from "../../../../shared/features/delegation/protocol";
import { isGoalInProgress } from "../../../../shared/features/goals/state";
import type { Draft, SessionEvent } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Lineage, RunningTask } from "../../../../shared/protocol/task";
import type { TurnStatus } from "../../../../shared/protocol/turn";
import { usageSince } from "../../../../shared/state/session";
import { hasWork, isActive, statusOf } from "../../../../shared/state/status";
import type { Batch } from "../../../core/sessions/batch";
import { mirroredApprovals } from "../../../core/sessions/mirror";
import { postMessage } from "../../../core/sessions/post";
import { endTurn, stopTurn } from "../../../core/sessions/turn-transitions";
import { spill } from "../../../core/tools/spill";
import { lastReplyOf, taskOf } from "./tasks";

const ENDINGS: Record<TurnStatus, string> = {
  completed: "",
  cancelled: "The agent was stopped before it finished.",
  failed: "The agent failed.",
  interrupted: "The agent was interrupted, as its process ended.",
};

export async function react(state: SessionState, events: SessionEvent[], batch: Batch): Promise<void> {
  const { sessionId, lineage } = state;
  const has = (...types: SessionEvent["type"][]): boolean => events.some(({ type }) => types.includes(type));
  const isBlocked = events.some((event) => event.type === "goal.updated" && event.changes.status === "blocked");
  const isPaused = events.some((event) => event.type === "turn.ended" && event.error?.pause);
  if (isBlocked || isPaused || has("turn.cancelRequested", "session.stopped"))
    for (const { taskId } of state.tasks) await batch.append(taskId, (task) => stopTurn(task));
  if (!lineage) return;

  const approvals = mirroredApprovals(events, { sessionId, name: lineage.name });
  if (approvals.length) await batch.append(lineage.rootId, () => approvals);

  const isBusy = async (): Promise<boolean> => isActive(statusOf(await batch.state(sessionId)));
  if ((await isBusy()) && !has("message.queued", "task.started")) return;
  const listed = (await batch.state(lineage.parentId)).tasks.find(({ taskId }) => taskId === sessionId);
  if (!(await isBusy())) {
    if (listed) await reportToParent(batch, await batch.state(sessionId), lineage, listed);
    return;
  }
  // A message has woken a task that had ended, so its parent lists it as running again.
  const task = { taskId: sessionId, name: lineage.name, description: state.title, usageBefore: state.usage };
  if (!listed) await batch.append(lineage.parentId, () => [{ type: "task.started", task }]);
}

async function reportToParent(
  batch: Batch,
  state: SessionState,
  { parentId }: Lineage,
  running: RunningTask,
): Promise<void> {
  const { taskId, name, usageBefore, isQuiet } = running;
  const task = taskOf(state);
  const status = task.status as TurnStatus;
  const text = await spill(batch.store.blobs, reportText(task, await lastReplyOf(batch.store, taskId)));
  const ended: Draft = { type: "task.ended", taskId, outcome: status, usage: usageSince(state.usage, usageBefore) };

  await batch.append(parentId, (parent) => {
    const waitingCallId = parent.turn?.calls.find((open) => open.taskId === taskId)?.call.callId;
    const notification = postMessage(batch.hosts, {
      source: "task",
      from: { id: taskId, name },
      outcome: status,
      text,
      chatter: state.chatter,
      delivery: wakesParent(parent, status) ? "steer" : "later",
    });
    // Any process may notice that the task's process has died, and it may not stay to run the parent. So the parent is
    // marked as interrupted too.
    if (status === "interrupted" && !hasWork(parent))
      return [
        notification,
        ended,
        ...(parent.turn ? endTurn(parent, status) : [{ type: "session.stopped", status } as const]),
      ];
    if (!waitingCallId) return isQuiet && !isGoalInProgress(parent.goal) ? [ended] : [notification, ended];
    const output = `${text}\n(To go on with this agent, send a message to ${name}.)`;
    return [
      ended,
      { type: "tool.finished", callId: waitingCallId, status: status === "completed" ? "ok" : "error", output },
    ];
  });
  const commands = state.background.map(({ callId }): Draft => ({
    type: "background.ended",
    callId,
    outcome: "Ended with its agent",
  }));
  if (commands.length) await batch.append(taskId, () => commands);
}

/**
 * Whether a task's end starts a turn of its parent. The user already knows of a task that they stopped, but a parent
 * that is an agent or has a goal must still continue.
 */
function wakesParent({ lineage, goal, team }: SessionState, status: TurnStatus): boolean {
  if (status === "interrupted") return false;
  return Boolean(lineage) || isGoalInProgress(goal) || (status !== "cancelled" && team?.wakesLeader !== false);
}

function reportText({ status, error, worktree }: Task, reply: string): string {
  const worktreeNote =
    worktree && `Its changes, if any, are in its own worktree, ${worktree}, for the user to review and apply.`;
  return (
    [ENDINGS[status as TurnStatus], error, reply, worktreeNote].filter(Boolean).join("\n") || "(It wrote no report.)"
  );
}
