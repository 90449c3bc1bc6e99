// An observation lasts from the snapshot before a call until its changes are logged. This file finds and logs those
// changes.

import { basename } from "node:path";
import { messageOf, problemOf } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Uncovered } from "../../../../shared/protocol/file-changes";
import type { SessionState } from "../../../../shared/protocol/session";
import { ownerOf } from "../../../../shared/state/session";
import { firstOf } from "../../../../shared/state/wording";
import { describeEditConflict, showInEditors } from "../../../core/files/buffers";
import { hasEffect, type Side } from "../../../core/files/merge";
import { loadImage, recordFileChanges, type CallRecord } from "../../../core/files/records";
import type { Services } from "../../../core/services";
import type {
  ContentChange,
  Environment,
  ObservedChange,
  SnapshotChanges,
} from "../../../platform/environment/environment";
import { within } from "../../../platform/environment/paths";
import { attribution, isNamed, isQuick, type Circumstances, type Evidence } from "./evidence";

export interface Observation {
  state: SessionState;
  callId: string;
  subject: string;
  /** The `seq` of its `files.watching` event. */
  seq: number;
  startedAt: number;
  /** The store's revision at the start. Sessions that have not changed since can have recorded nothing. */
  revision: number;
  snapshots: { folder: string; snapshotId: string }[];
  evidence: Evidence;
  durationMs?: number;
  isInBackground: boolean;
  uncovered: Uncovered[];
  /** Other sessions' calls that are running in the same folders. */
  overlaps: Set<Observation>;
  /** The files that the user has saved meanwhile, by path. */
  saves: Map<string, KnownWrite>;
}

interface KnownWrite {
  at: number;
  /** Undefined if it is not known. */
  content: Side | undefined;
}

/** How many of a session's latest records are searched. It is as many as it can have made during one command. */
const RECENT_RECORDS = 200;
/** The number is limited because each edit costs a request to every editor. */
const MAX_SHOWN_EDITS = 200;

/** Logs what has changed, and then that the observation is over. */
export async function recordChanges(services: Services, observation: Observation): Promise<void> {
  const { state, callId, subject, seq, snapshots } = observation;
  const { environment } = services;
  const about = { origin: "observed", callId, subject } as const;
  const inCheckout: string[] = [];
  const edits: ContentChange[] = [];
  // The latest batch is held back, so that in the usual case of one batch it is logged in one transaction with the end.
  let last: CallRecord = { ...about, changes: [] };
  for (const { folder, snapshotId } of snapshots) {
    try {
      let isBranchChanged = false;
      for (let hasMore = true; hasMore;) {
        const batch = await environment.changesSince({ snapshotId });
        hasMore = batch.hasMore;
        isBranchChanged ||= batch.isBranchChanged ?? false;
        const attributed = await attribute(services, observation, { ...batch, isBranchChanged });
        observation.uncovered.push(...batch.uncovered);
        edits.push(
          ...attributed.changes.filter(({ before, after }) => before && after).slice(0, MAX_SHOWN_EDITS - edits.length),
        );
        if (folder === state.worktree?.repository)
          inCheckout.push(...attributed.changes.map(({ path }) => within(folder, path) ?? path));
        if (!isEmpty(last) && !isEmpty(attributed)) await recordFileChanges(services, ownerOf(state), last);
        if (!isEmpty(attributed)) last = { ...about, ...attributed };
      }
    } catch (error) {
      // The snapshot is the only copy so far, so it is kept until the disk has room again.
      if (problemOf(error).kind === "storageFailed") throw error;
      observation.uncovered.push(uncoveredFolder(folder, error));
    }
  }
  const ending: Draft[] = [{ type: "files.watched", ofSeq: seq }];
  // Editors have already reloaded what was written in the background, or before a crash.
  if (observation.durationMs !== undefined) ending.push(...(await showEdits(environment, edits)));
  if (inCheckout.length) {
    const text = `That command changed your own folder, outside the worktree: ${firstOf(inCheckout, 5).join(", ")}. Rewind undoes it.`;
    ending.push({ type: "notice.added", text });
  }
  await recordFileChanges(services, ownerOf(state), { ...last, uncovered: observation.uncovered }, ending);
  await Promise.all(snapshots.map(({ snapshotId }) => environment.dropSnapshot({ snapshotId })));
}

/**
 * Merges a command's edits into any unsaved buffers. They stay on the disk too, because the next command relies on
 * them.
 */
async function showEdits(environment: Environment, edits: ContentChange[]): Promise<Draft[]> {
  const notices = edits.map(async (edit): Promise<Draft[]> => {
    const name = basename(edit.path);
    const shown = await showInEditors(environment, edit, { keepsDisk: true }).catch(() => "saved");
    const merged = `A command changed ${name}, and the change has joined your unsaved edits. When you save, Overwrite keeps both.`;
    return shown === "saved"
      ? []
      : [{ type: "notice.added", text: shown === "conflict" ? describeEditConflict(name) : merged }];
  });
  return (await Promise.all(notices)).flat();
}

export function uncoveredFolder(folder: string, error: unknown): Uncovered {
  return {
    subject: folder,
    reason: `what commands changed there is not known. ${messageOf(error).replace(/\.$/, "")}`,
  };
}

type Attributed = Pick<CallRecord, "changes" | "unattributed" | "staged" | "folders">;

function isEmpty({ changes, unattributed = [], staged = [], folders = [] }: Attributed): boolean {
  return changes.length + unattributed.length + staged.length + folders.length === 0;
}

async function attribute(services: Services, observation: Observation, batch: SnapshotChanges): Promise<Attributed> {
  const { state, subject, evidence, durationMs, isInBackground, overlaps, uncovered } = observation;
  const { hasLoss, isBranchChanged = false } = batch;
  const circumstances: Circumstances = {
    worktree: state.worktree?.path,
    durationMs,
    isInBackground,
    isBranchChanged,
    hasLoss,
  };
  const own = new Set(evidence.named);
  const others = new Set([...overlaps].flatMap((other) => other.evidence.named));
  const changes = await withoutKnownWrites(
    services,
    observation,
    batch.changes.filter(({ path }) => isNamed(own, path) || !isNamed(others, path)),
  );
  const isAgents = attribution(evidence, circumstances);
  if (overlaps.size && changes.some((change) => isAgents(change) && !isNamed(own, change.path)))
    uncovered.push({
      subject,
      reason: "another session's command ran with it, and their changes cannot be told apart",
    });
  return {
    changes: changes.filter(isAgents),
    unattributed: changes.filter((change) => !isAgents(change)),
    staged: isQuick(circumstances) || evidence.runsGit ? batch.staged : [],
    ...(batch.folders?.length && { folders: batch.folders }),
  };
}

/**
 * If the user or another call is known to have written a file meanwhile, this call's change is measured from that
 * content.
 */
async function withoutKnownWrites(
  { store }: Services,
  { state: { sessionId: own }, callId, startedAt, revision, saves, uncovered, isInBackground }: Observation,
  seen: ObservedChange[],
): Promise<ObservedChange[]> {
  const paths = new Set(seen.filter(hasEffect).map(({ path }) => path));
  const known = new Map([...saves].filter(([path]) => paths.has(path)));
  for (const subject of isInBackground ? [] : known.keys())
    uncovered.push({ subject, reason: "you saved it while a command ran" });

  for (const { state } of paths.size ? await store.sessions({ afterRevision: revision }) : []) {
    const { sessionId } = state;
    const records = await store.latestOfType(sessionId, "files.changed", RECENT_RECORDS);
    for (const event of [...records, ...(await store.latestOfType(sessionId, "write.started", 1))]) {
      const { at, changes } = event;
      const isOwn =
        sessionId === own && event.type === "files.changed" && event.origin === "observed" && event.callId === callId;
      if (at < startedAt || (isOwn && !isInBackground)) continue;
      for (const { path, after } of changes) {
        if (!paths.has(path) || at <= (known.get(path)?.at ?? 0)) continue;
        known.set(path, { at, content: await loadImage(store, sessionId, after) });
      }
    }
  }
  const changes = seen.flatMap((change) => {
    const before = known.has(change.path) ? known.get(change.path)?.content : change.before;
    return before === undefined ? [] : { ...change, before };
  });
  return changes.filter(hasEffect);
}
