import type { Approval } from "../../../shared/protocol/approval";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";

/**
 * Copies another session's approval events into the session that the user sees. The answer reaches the asker by the
 * approval's id.
 */
export function mirroredApprovals(events: SessionEvent[], asker: Approval["asker"]): Draft[] {
  return events.flatMap((event) => {
    if (event.type !== "approval.requested" && event.type !== "approval.resolved") return [];
    const { seq: _seq, id: _id, parentId: _parent, ...draft } = event;
    return draft.type === "approval.requested" ? { ...draft, asker } : draft;
  });
}
