// What Tiller started a session for, and what has come of a speculation. Both decide what the session may do, so they
// are events of their own, which no client can send. Events of version 1 kept them in the session's metadata.

import type { SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";

type Assigned = Pick<SessionState, "assignment" | "speculation">;

export function reduceAssignment(state: SessionState, event: SessionEvent): Assigned | undefined {
  if (event.type === "session.assigned") return { assignment: event.assignment };
  if (event.type === "speculation.offered") return { speculation: "offered" };
  if (event.type === "speculation.dropped") return { speculation: "dropped" };
  if (event.version > 1 || event.type !== "session.updated" || state.kind !== "speculation") return undefined;
  const { isDropped, isOffered } = event.changes.metadata ?? {};
  return isDropped ? { speculation: "dropped" } : isOffered ? { speculation: "offered" } : undefined;
}

/** Only Tiller creates sessions of these kinds, so the metadata that they were created with is its own. */
export function assignedInVersion1({ version, kind, metadata }: SessionEvent<"session.created">): Assigned | undefined {
  if (version > 1 || !["dispatch", "speculation", "worker"].includes(kind)) return undefined;
  const { threadId, actionId } = metadata;
  if (typeof threadId === "string") return { assignment: { threadId } };
  return typeof actionId === "string" ? { assignment: { actionId } } : undefined;
}
