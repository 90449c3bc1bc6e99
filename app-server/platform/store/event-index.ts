// Which events can be found without reading a whole log, and by which words.

import type { EventType, SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { textOfParts } from "../../../shared/state/wording";

const INDEXED_TYPES = [
  "turn.started",
  "message.delivered",
  "session.moved",
  "context.compacted",
  "branch.summarised",
  "run.started",
  "files.watching",
  "files.changed",
  "checkpoint.saved",
  "checkpoint.restored",
  "changes.applied",
  "changes.kept",
  "changes.discarded",
  "changes.undone",
  "changes.viewed",
  "comments.sent",
  "worktree.caughtUp",
  "collisions.updated",
  "files.watched",
  "write.started",
  "write.ended",
  "changes.claimed",
  "watchdog.acted",
  "job.received",
  "artifact.stored",
  "artifact.imported",
] as const satisfies EventType[];

/** A reply is indexed only if it has text. */
export type IndexedEventType = (typeof INDEXED_TYPES)[number] | "model.replied";

/** Returns the text to find the event by, which may be empty. Undefined if the event is not indexed. */
export function indexTextOf(event: SessionEvent): string | undefined {
  if (event.type === "model.replied") return textOfParts(event.parts).trim() || undefined;
  if (event.type === "message.delivered") return event.message.text;
  return (INDEXED_TYPES as EventType[]).includes(event.type) ? "" : undefined;
}

export function namesOf({ title, label, tags, sessionId }: SessionState): string {
  return [title, label, ...tags, sessionId].join("\n");
}

export function changesNames(event: SessionEvent): boolean {
  return event.type === "session.created" || event.type === "session.updated";
}

/** Returns the ids of the blobs that an event refers to. */
export function blobsOf(event: SessionEvent): string[] {
  const spilled = (text: string): string[] =>
    [...text.matchAll(/call ReadOutput with handle=(\w+)/g)].flatMap(([, id]) => id ?? []);
  if (event.type === "tool.finished")
    return [...(event.images ?? []).map(({ blobId }) => blobId), ...spilled(event.output)];
  if (event.type === "job.received") return [event.blobId];
  if (event.type === "artifact.stored") return event.files.flatMap(({ content }) => content?.blobId ?? []);
  if (event.type !== "message.queued" && event.type !== "message.delivered") return [];
  const { text, attachments } = event.message;
  return [...attachments.flatMap((attached) => attached.image?.blobId ?? spilled(attached.text)), ...spilled(text)];
}
