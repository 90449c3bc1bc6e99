// What a session has changed, as its log records it. The bytes are kept beside the log, under a quota.

import { join } from "node:path";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";
import type { FileImage, RecordedChange, UnattributedFile, Uncovered } from "../../../shared/protocol/file-changes";
import type { ContentChange, FileContent, StagedVersion } from "../../platform/environment/environment";
import { displayPath, within } from "../../platform/environment/paths";
import type { IndexedEventType } from "../../platform/store/event-index";
import type { Store } from "../../platform/store/store";
import type { Services } from "../services";

const DEFAULT_QUOTA_MEGABYTES = 2048;

export const EXPIRED = "its earlier content was deleted to stay within the checkpoint quota";

/** Half of the quota is for the recorded files, and half for the snapshots that they are taken from. */
export async function halfQuota({ settings }: Services): Promise<number> {
  const { quotaMegabytes = DEFAULT_QUOTA_MEGABYTES } = (await settings.user()).settings.checkpoints ?? {};
  return (quotaMegabytes * 1024 * 1024) / 2;
}

/** Stores a file's content. The image that is returned refers to it by id, and goes into the log. */
export async function saveImage(
  store: Store,
  sessionId: string,
  content: FileContent | null,
): Promise<FileImage | null> {
  if (!content) return null;
  const { bytes, mode, permissions, folderPermissions, large } = content;
  const isPrivate = permissions !== undefined && !(permissions & 0o077);
  const id = await store.images.put(sessionId, bytes);
  return { id, mode, ...(isPrivate && { isPrivate }), permissions, folderPermissions, large };
}

export async function saveChanges(
  store: Store,
  sessionId: string,
  changes: ContentChange[],
): Promise<RecordedChange[]> {
  const saved: RecordedChange[] = [];
  for (const { path, before, after } of changes)
    saved.push({
      path,
      before: await saveImage(store, sessionId, before),
      after: await saveImage(store, sessionId, after),
    });
  return saved;
}

export function isSameImage(a: FileImage | null | undefined, b: FileImage | null): boolean {
  return a && b ? a.id === b.id && a.mode === b.mode : a === b;
}

/** Undefined if the quota evicted it. */
export async function loadImage(
  store: Store,
  sessionId: string,
  image: FileImage | null,
): Promise<FileContent | null | undefined> {
  if (!image) return null;
  const { id, mode, isPrivate, permissions = isPrivate ? 0o600 : undefined, folderPermissions, large } = image;
  const bytes = await store.images.get(sessionId, id);
  return bytes && { bytes, mode, permissions, folderPermissions, large };
}

/** What a call has changed, with the bytes that its event only names. */
export interface CallRecord extends Pick<Draft<"files.changed">, "origin" | "callId" | "subject" | "folders"> {
  changes: ContentChange[];
  unattributed?: ContentChange[];
  staged?: StagedVersion[];
  uncovered?: Uncovered[];
}

/** Logs changes together with their bytes, and then the `following` events. */
export async function recordFileChanges(
  services: Services,
  sessionId: string,
  { changes, unattributed = [], staged = [], uncovered = [], ...about }: CallRecord,
  following: Draft[] = [],
): Promise<void> {
  const maxBytes = await halfQuota(services);
  await services.log.append(sessionId, async (_, store) => {
    const draft: Draft<"files.changed"> = {
      type: "files.changed",
      ...about,
      changes: await saveChanges(store, sessionId, changes),
      uncovered,
    };
    if (unattributed.length) draft.unattributed = await saveChanges(store, sessionId, unattributed);
    for (const { path, before, after } of staged)
      (draft.staged ??= []).push({ path, before: await saveImage(store, sessionId, before), after });
    if (changes.length + unattributed.length) await store.images.trim(maxBytes);
    return [draft, ...following];
  });
}

/**
 * Reads events of these types, brought up to date: paths follow any later rename of the session's folder, and what the
 * user has since claimed for the agent is among the `changes`.
 */
export async function readRecords<T extends IndexedEventType>(
  store: Store,
  sessionId: string,
  types: T[],
  afterSeq = 0,
): Promise<SessionEvent<T>[]> {
  const events = await store.eventsOfType<IndexedEventType>(sessionId, [...types, "changes.claimed"], afterSeq);
  for (const { seq, cwd, renamedFrom } of await store.eventsOfType(sessionId, ["session.moved"], afterSeq)) {
    const earlier = events.filter((event) => event.seq < seq);
    for (const file of earlier.flatMap(filesOf)) {
      const inner = renamedFrom && within(renamedFrom, file.path);
      if (inner) file.path = join(cwd, inner);
    }
  }
  applyClaims(events);
  return events.filter(({ type }) => type !== "changes.claimed") as unknown as SessionEvent<T>[];
}

function applyClaims(events: SessionEvent[]): void {
  const owners = new Map<string, SessionEvent<"changes.claimed">["owner"]>();
  for (const event of events.toReversed()) {
    if (event.type === "changes.claimed") for (const { path } of event.files) owners.set(path, event.owner);
    if (event.type !== "files.changed" || !event.unattributed) continue;
    event.changes = event.changes.concat(event.unattributed.filter(({ path }) => owners.get(path) === "agent"));
    event.unattributed = event.unattributed.filter(({ path }) => !owners.has(path));
  }
}

/** The changes among `events` that nobody has claimed, one for each file, by absolute path. */
export function unattributedIn(events: SessionEvent[], workDir: string): Map<string, UnattributedFile> {
  const files = new Map<string, UnattributedFile>();
  const firstImages = new Map<string, FileImage | null>();
  for (const event of events) {
    if (event.type !== "files.changed") continue;
    for (const { path, before, after } of event.unattributed ?? []) {
      if (!firstImages.has(path)) firstImages.set(path, before);
      const first = firstImages.get(path);
      let status: UnattributedFile["status"] = first ? "modified" : "added";
      if (!after) status = "deleted";
      if (isSameImage(first, after)) files.delete(path);
      else
        files.set(path, {
          path: displayPath(workDir, path),
          status,
          command: event.subject ?? "",
          before: first?.id ?? null,
          after: after?.id ?? null,
        });
    }
  }
  return files;
}

function filesOf(event: SessionEvent): { path: string }[] {
  if (event.type === "files.changed")
    return [event.changes, event.unattributed ?? [], event.staged ?? [], event.folders ?? []].flat();
  if (event.type === "changes.claimed") return event.files;
  return ("baselines" in event && event.baselines) || [];
}
