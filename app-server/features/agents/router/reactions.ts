// What a worker's events mean for the one conversation, and the other way round. No model is asked.

import { describeEnd } from "../../../../shared/features/goals/state";
import { threadOfBranch } from "../../../../shared/features/triggers/threads";
import type { Draft, SessionEvent } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { narrowestMode } from "../../../../shared/state/rights";
import { isSettled } from "../../../../shared/state/status";
import { truncate } from "../../../../shared/util/truncate";
import type { Batch } from "../../../core/sessions/batch";
import { mirroredApprovals } from "../../../core/sessions/mirror";
import { lastReplyOf } from "../delegation";
import { latestMessageOf } from "./projects";
import { tellRouter } from "./sessions";
import { workerStateOf } from "./workers";

const REPORT_CHARACTERS = 1500;

export async function surface({ sessionId, title }: SessionState, events: SessionEvent[], batch: Batch): Promise<void> {
  await tellRouter(batch, mirroredApprovals(events, { sessionId, name: title }));
  for (const event of events) {
    // A worktree that is made again may get another branch.
    const threadId = event.type === "worktree.updated" && event.changes.branch && threadOfBranch(event.changes.branch);
    if (threadId)
      await batch.append(sessionId, ({ threads }) =>
        threads.includes(threadId) ? [] : [{ type: "thread.followed", threadId }],
      );
  }
  const state = await batch.state(sessionId);
  if (isSettled(state) && events.some(({ type }) => type === "turn.ended" || type === "task.ended"))
    await tellRouter(batch, await reportOf(batch, state));
}

async function reportOf({ store }: Batch, state: SessionState): Promise<Draft[]> {
  const { sessionId: workerId, title, hasChanges, cause, pausedFor, lastTurnError, goal } = state;
  const outcome = workerStateOf(state);
  if (outcome === "running" || outcome === "waiting") return [];
  if (outcome === "completed" && (await latestMessageOf(store, state))?.command) return [];
  const whole =
    pausedFor ??
    lastTurnError ??
    (goal?.status === "blocked"
      ? describeEnd(goal)
      : outcome === "completed"
        ? await lastReplyOf(store, workerId)
        : "");
  const text = truncate(whole, REPORT_CHARACTERS);
  const pause = state.spendPause?.scope;
  return [{ type: "worker.reported", workerId, title, outcome, text, hasChanges, pause, cause: cause ?? undefined }];
}

/** The mode of the one conversation is that of its workers. It lifts no trigger's limit. */
export async function passOnMode(events: SessionEvent[], batch: Batch): Promise<void> {
  const mode = events.findLast((event) => event.type === "session.updated")?.changes.permissionMode;
  if (!mode) return;
  for (const { state } of await batch.store.sessions({ kinds: ["worker"], archived: false })) {
    await batch.append(state.sessionId, ({ modeLimit }) => [
      { type: "session.updated", changes: { permissionMode: narrowestMode(mode, modeLimit ?? undefined) } },
    ]);
  }
}
