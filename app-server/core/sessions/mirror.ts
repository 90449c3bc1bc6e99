import type { Approval } from "../../../shared/protocol/approval";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";

/** The user sees one session, so that is where others ask. The answer goes to the asker, by the same id. */
export function mirroredApprovals(events: SessionEvent[], asker: Approval["asker"]): Draft[] {
  return events.flatMap((event) => {
    if (event.type !== "approval.requested" && event.type !== "approval.resolved") return [];
    const { seq: _seq, id: _id, parentId: _parent, ...draft } = event;
    return draft.type === "approval.requested" ? { ...draft, asker } : draft;
  });
}
