// What a session has changed, as its log records it. The bytes are kept beside the log, under a quota.

import { join } from "node:path";
import type { FileImage, RecordedChange } from "../../../shared/protocol/checkpoint";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import type { ContentChange, FileContent } from "../../platform/environment/environment";
import { within } from "../../platform/environment/paths";
import type { MarkedType } from "../../platform/store/marks";
import type { Store } from "../../platform/store/store";
import type { Services } from "../services";

const DEFAULT_QUOTA_MEGABYTES = 2048;

export const EXPIRED = "its earlier content has given way to the checkpoint quota";

/** Half of the quota is for the recorded files, and half for the snapshots that they are taken from. */
export async function halfQuota({ settings }: Services): Promise<number> {
  const { quotaMegabytes = DEFAULT_QUOTA_MEGABYTES } = (await settings.user()).settings.checkpoints ?? {};
  return (quotaMegabytes * 1024 * 1024) / 2;
}

export async function saveImage(
  store: Store,
  sessionId: string,
  content: FileContent | null,
): Promise<FileImage | null> {
  if (!content) return null;
  const { bytes, mode, isPrivate } = content;
  return { id: await store.images.put(sessionId, bytes), mode, ...(isPrivate && { isPrivate }) };
}

/** Undefined if it has given way to the quota. */
export async function loadImage(
  store: Store,
  sessionId: string,
  image: FileImage | null,
): Promise<FileContent | null | undefined> {
  const bytes = image && (await store.images.get(sessionId, image.id));
  return image && (bytes ? { bytes, mode: image.mode, isPrivate: image.isPrivate } : undefined);
}

/** Logs changes together with their bytes, and returns the event's `seq`. `check` may throw to refuse. */
export async function record(
  services: Services,
  sessionId: string,
  {
    changes,
    uncovered = [],
    ...about
  }: Pick<Draft<"files.changed">, "origin" | "callId"> & { changes: ContentChange[] } & Partial<
      Pick<Draft<"files.changed">, "uncovered">
    >,
  check?: (state: SessionState) => void,
): Promise<number> {
  const maxBytes = await halfQuota(services);
  const { state } = await services.log.append(sessionId, async (now, store) => {
    check?.(now);
    const saved: RecordedChange[] = [];
    for (const { path, before, after } of changes)
      saved.push({
        path,
        before: await saveImage(store, sessionId, before),
        after: await saveImage(store, sessionId, after),
      });
    if (saved.length) await store.images.trim(maxBytes);
    return [{ type: "files.changed", ...about, changes: saved, uncovered }];
  });
  return state.seq;
}

/** Events of these types, with the paths that they record following any later rename of the session's folder. */
export async function readRecords<T extends MarkedType>(
  store: Store,
  sessionId: string,
  types: T[],
  afterSeq = 0,
): Promise<SessionEvent<T>[]> {
  const events = await store.eventsOfType<MarkedType>(sessionId, types, afterSeq);
  for (const { seq, cwd, renamedFrom } of await store.eventsOfType(sessionId, ["session.moved"], afterSeq)) {
    const earlier = events.filter((event) => event.seq < seq);
    for (const file of earlier.flatMap(filesOf)) {
      const inner = renamedFrom && within(renamedFrom, file.path);
      if (inner) file.path = join(cwd, inner);
    }
  }
  return events as unknown as SessionEvent<T>[];
}

function filesOf(event: SessionEvent): { path: string }[] {
  if (event.type === "files.changed") return event.changes;
  return ("baselines" in event && event.baselines) || [];
}
