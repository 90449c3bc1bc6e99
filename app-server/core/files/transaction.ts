// The one way in which an apply, a discard, a restore or an undo reaches the user's files. Its intent is logged, the
// files are written, and its completion is logged. Only the completion counts as done.

import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";
import type { FileImage } from "../../../shared/protocol/file-changes";
import type { SessionState } from "../../../shared/protocol/session";
import { isStaleError, MAX_FILE_BYTES, staleFiles, type Environment } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
import { serverLog } from "../../platform/server-log";
import { imageIdOf } from "../../platform/store/file-images";
import type { Services } from "../services";
import { describeEditConflict, mergeIntoBuffer, showInEditors } from "./buffers";
import { hasEffect, type Side } from "./merge";
import { halfQuota, isSameImage, saveChanges } from "./records";
import { openerFor, type Rewrite } from "./rewrite";

type Intent = SessionEvent<"write.started">;

export interface Transaction {
  action: Intent["action"];
  /**
   * The events to log once the files are written, even if that is found out only after a crash. Any `undoSeq` is filled
   * in.
   */
  completion?: Draft[];
  /** Changes the completion just before it is logged. It does not run in the recovery after a crash. */
  finish?: (completion: Draft[], now: SessionState, unsaved: Rewrite[]) => Draft[];
  /** May throw to refuse, before anything is written. */
  check?: (state: SessionState) => void;
  /** Folders that were created since this time are removed if the write leaves them empty. */
  dropFoldersSince?: number;
}

export interface Outcome {
  /** The `seq` of the `files.changed` event from which the transaction can be undone. */
  undoSeq: number;
  /** The changes that went into an editor's buffer, and not to the disk. */
  unsaved: Rewrite[];
}

const MAX_ATTEMPTS = 60;
const MAX_PAUSE_MS = 50;

/**
 * Plans and carries out a change to a project's files, after those that were asked for earlier. If another program
 * writes one of the files between the plan and the write, it is planned again.
 */
export function queueChange<T>(services: Services, state: SessionState, work: () => Promise<T>): Promise<T> {
  return services.locks.run(`files in ${state.worktree?.repository ?? state.workDir}`, async () => {
    for (let attempt = 1; ; attempt++) {
      try {
        return await work();
      } catch (error) {
        if (!isStaleError(error) || attempt === MAX_ATTEMPTS) throw error;
        await sleep(Math.random() * MAX_PAUSE_MS);
      }
    }
  });
}

/** Writes the files as one transaction. The caller holds the session's lock in `services.locks`. */
export async function applyRewrites(
  services: Services,
  state: SessionState,
  rewrites: Rewrite[],
  { action, completion = [], finish, check, dropFoldersSince }: Transaction,
): Promise<Outcome> {
  const { log, hosts, environment } = services;
  const { sessionId } = state;
  const maxBytes = await halfQuota(services);
  const changes = await ensureUndoable(environment, state, rewrites.filter(hasEffect), maxBytes);
  const { events } = await log.append(sessionId, async (now, store) => {
    check?.(now);
    const saved = await saveChanges(store, sessionId, changes);
    if (saved.length) await store.images.trim(maxBytes);
    return [{ type: "write.started", action, host: hosts.self, changes: saved, completion }];
  });
  const intent = events.findLast((event) => event.type === "write.started") as Intent;

  try {
    await write(environment, state, changes, dropFoldersSince);
  } catch (error) {
    // If this cannot be logged either, `finishInterrupted` reaches the same result later.
    await log
      .append(sessionId, () => [{ type: "write.ended", ofSeq: intent.seq, isDone: false }])
      .catch((cause: unknown) => serverLog("Cannot log a write that failed", cause));
    throw error;
  }

  const { unsaved, conflicting } = await showAll(environment, changes);
  const notices = conflicting.map(({ path }): Draft => ({
    type: "notice.added",
    text: describeEditConflict(basename(path)),
  }));
  try {
    const undoSeq = await complete(services, state, intent, (all, now) => [
      ...(finish?.(all, now, unsaved) ?? all),
      ...notices,
    ]);
    return { undoSeq, unsaved };
  } catch (error) {
    const message = `The files were written, but that could not be recorded yet. ${messageOf(error)}`;
    throw new TillerError("storageFailed", message);
  }
}

/** Settles a transaction whose process died, or could not log its end. The caller holds the session's lock. */
export async function finishInterrupted(services: Services, state: SessionState): Promise<void> {
  const intent = await interruptedOf(services, state.sessionId);
  if (!intent) return;
  const { environment } = services;
  // An empty write rolls back any write that was cut short, after which the files are all old or all new.
  await environment.writeFiles({ callId: randomUUID(), writes: [] });
  const open = await openerFor(
    environment,
    intent.changes.map(({ path }) => path),
  );
  const found = { old: 0, new: 0 };
  for (const { path, before, after } of intent.changes) {
    const now = imageOf((await open(path)).before);
    if (isSameImage(now, after)) found.new++;
    else if (isSameImage(now, before)) found.old++;
  }
  if (found.new && !found.old) {
    await complete(services, state, intent, (completion) => completion);
    return;
  }
  const text = `The last ${intent.action} was interrupted, and has been rolled back. You can do it again.`;
  await services.log.append(state.sessionId, () => [
    { type: "write.ended", ofSeq: intent.seq, isDone: false },
    { type: "notice.added", text },
  ]);
}

/**
 * The unfinished transaction of a dead process or of this one. This process's may still be running, unless the caller
 * holds the session's lock.
 */
export async function interruptedOf({ store, hosts }: Services, sessionId: string): Promise<Intent | undefined> {
  const [ended] = await store.latestOfType(sessionId, "write.ended", 1);
  const intent = (await store.eventsOfType(sessionId, ["write.started"], ended?.ofSeq)).at(-1);
  return intent && (intent.host === hosts.self || !hosts.isAlive(intent.host)) ? intent : undefined;
}

function imageOf(content: Side): FileImage | null {
  return content && { id: imageIdOf(content.bytes), mode: content.mode };
}

/** Refuses a change that could not be undone, and keeps a copy of each large file that it replaces. */
async function ensureUndoable(
  environment: Environment,
  { sessionId, workDir, worktree }: SessionState,
  changes: Rewrite[],
  maxBytes: number,
): Promise<Rewrite[]> {
  const refusal = (what: string): TillerError =>
    new TillerError("tooLarge", `Nothing was changed, as it could not be undone: ${what}`);
  const huge = changes.find(({ after }) => after && after.bytes.length > MAX_FILE_BYTES);
  if (huge) {
    const name = displayPath(worktree?.repository ?? workDir, huge.path);
    throw refusal(`${name} is over ${MAX_FILE_BYTES / 2 ** 20} MiB. Copy that file yourself, and leave it out here.`);
  }
  const sides = changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat());
  if (sides.reduce((sum, { bytes }) => sum + bytes.length, 0) > maxBytes)
    throw refusal(
      "the files would not fit in the checkpoint quota. Select fewer files, or raise checkpoints.quotaMegabytes.",
    );

  const paths = changes.flatMap(({ path, before }) => (before?.large ? path : []));
  if (!paths.length) return changes;
  const needed = sides.flatMap(({ large }) => large?.copy ?? []);
  const copies = await environment.saveLargeFiles({ paths, sessionId, maxBytes, needed });
  return changes.map((change) =>
    change.before?.large ? { ...change, before: { ...change.before, ...copies[paths.indexOf(change.path)] } } : change,
  );
}

/** Editor buffers are changed first, because they can be rolled back even if the disk fails. */
async function write(
  environment: Environment,
  { workDir, cwd, roots }: SessionState,
  changes: Rewrite[],
  since: number | undefined,
): Promise<void> {
  const changedBuffers: Rewrite[] = [];
  try {
    for (const change of changes.filter(({ buffer }) => buffer)) {
      const { path } = change;
      const outcome = await mergeIntoBuffer(environment, change);
      if (outcome === "merged") changedBuffers.push(change);
      if (outcome === "no buffer") throw staleFiles([path]);
      if (outcome !== "conflict") continue;
      const reason = "it has just been edited in your editor";
      throw new TillerError(
        "conflict",
        `${path} has just been edited in your editor. Nothing was changed; try again.`,
        [{ path, reason }],
      );
    }
    const writes = changes.flatMap(({ path, version, after, buffer }) =>
      buffer ? [] : { path, ifVersion: version, content: after },
    );
    const dropFolders = since === undefined ? undefined : { since, roots: [workDir, cwd, ...roots] };
    await environment.writeFiles({ callId: randomUUID(), writes, dropFolders });
  } catch (error) {
    for (const { path, before, after } of changedBuffers)
      await mergeIntoBuffer(environment, { path, before: after, after: before });
    throw error;
  }
}

/** The files are written by now, so an editor that fails here must not keep that from being logged. */
async function showAll(
  environment: Environment,
  changes: Rewrite[],
): Promise<{ unsaved: Rewrite[]; conflicting: Rewrite[] }> {
  const shown = await Promise.all(
    changes.map(async (change) => {
      if (change.buffer) return "unsaved";
      return change.isOpen && change.after ? showInEditors(environment, change).catch(() => "conflict") : "saved";
    }),
  );
  return {
    unsaved: changes.filter((_, index) => shown[index] === "unsaved"),
    conflicting: changes.filter((_, index) => shown[index] === "conflict"),
  };
}

async function complete(
  { log }: Services,
  { sessionId }: SessionState,
  { seq: ofSeq, at, action, changes, completion }: Intent,
  finish: (completion: Draft[], now: SessionState) => Draft[],
): Promise<number> {
  let undoSeq = 0;
  await log.append(sessionId, async (now, store) => {
    const [ended] = await store.latestOfType(sessionId, "write.ended", 1);
    if (ended?.ofSeq === ofSeq) return [];
    undoSeq = now.seq + 1;
    const origin = action === "restore" ? "restore" : "review";
    // The record gets the time of its intent, because an undo recognises the folders that it created by their being
    // newer.
    const record = { type: "files.changed", at, origin, changes, uncovered: [] } as Draft;
    const drafts = (completion as Draft[]).map((draft) => ("undoSeq" in draft ? { ...draft, undoSeq } : draft));
    return [record, { type: "write.ended", ofSeq, isDone: true }, ...finish(drafts, now)];
  });
  return undoSeq;
}
