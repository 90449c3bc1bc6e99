import type { SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";

/**
 * Release 0.1.0 wrote events of version 1, which kept what Tiller started a session for in its metadata. Only Tiller
 * creates sessions of these kinds, so the metadata that they were created with can be trusted.
 */
export function assignedInVersion1({
  version,
  kind,
  metadata,
}: SessionEvent<"session.created">): Pick<SessionState, "assignment"> | undefined {
  if (version > 1 || !["dispatch", "speculation", "worker"].includes(kind)) return undefined;
  const { threadId, actionId } = metadata;
  if (typeof threadId === "string") return { assignment: { threadId } };
  return typeof actionId === "string" ? { assignment: { actionId } } : undefined;
}
