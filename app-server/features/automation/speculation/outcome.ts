import { describeGoalEnd } from "../../../../shared/features/goals/state";
import type { SessionEvent } from "../../../../shared/protocol/events";
import type { SessionState } from "../../../../shared/protocol/session";
import { isSettled } from "../../../../shared/state/status";
import { asMarkdownText } from "../../../../shared/state/wording";
import { truncateMiddle } from "../../../../shared/util/truncate";
import type { Batch } from "../../../core/sessions/batch";
import { lastReplyOf } from "../../agents/delegation";
import { appendToRouter } from "../../agents/router";

const REPORT_CHARACTERS = 1500;

/** Offers a finished speculation to the user, or drops it. The user sees nothing of it until it is offered. */
export async function react(state: SessionState, events: SessionEvent[], batch: Batch): Promise<void> {
  const { sessionId, speculation, goal, hasChanges, title, cause } = state;
  const has = (type: SessionEvent["type"]): boolean => events.some((event) => event.type === type);
  const drop = (): Promise<unknown> =>
    batch.append(sessionId, () => [
      { type: "speculation.dropped" },
      { type: "session.updated", changes: { archived: true } },
    ]);
  if (speculation === "offered") {
    if (has("need.dismissed")) await drop();
    return;
  }

  if (!has("turn.ended") || !isSettled(state) || speculation === "dropped") return;
  if (goal?.status !== "complete" || !hasChanges) {
    await drop();
    return;
  }

  await batch.append(sessionId, () => [{ type: "speculation.offered" }]);
  const reply = truncateMiddle(await lastReplyOf(batch.store, sessionId), REPORT_CHARACTERS);
  const text = `${reply}\n\n${asMarkdownText(describeGoalEnd(goal))}`.trim();
  await appendToRouter(batch, [
    {
      type: "worker.reported",
      workerId: sessionId,
      title,
      outcome: "offer",
      text,
      hasChanges,
      cause: cause ?? undefined,
    },
  ]);
}
