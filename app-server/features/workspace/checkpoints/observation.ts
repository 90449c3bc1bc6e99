// The time between a snapshot and the record of what has changed since, around one call.

import { basename } from "node:path";
import { messageOf, problemOf } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Uncovered } from "../../../../shared/protocol/file-changes";
import type { SessionState } from "../../../../shared/protocol/session";
import { ownerOf } from "../../../../shared/state/session";
import { firstOf } from "../../../../shared/state/wording";
import { describeClash, showInEditors } from "../../../core/files/buffers";
import { hasEffect, type Side } from "../../../core/files/merge";
import { loadImage, record, type CallRecord } from "../../../core/files/records";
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
  /** Of its `files.watching`. */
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
  /** What the user has saved meanwhile. */
  saves: Map<string, KnownWrite>;
}

interface KnownWrite {
  at: number;
  /** Undefined if it is not known. */
  content: Side | undefined;
}

/** Of another session's records, as many as it can have made during one command. */
const RECENT_RECORDS = 200;
/** Each is a question to every editor. */
const MAX_SHOWN_EDITS = 200;

/** Logs what has changed, and then that the observation is over. */
export async function recordChanges(services: Services, observation: Observation): Promise<void> {
  const { state, callId, subject, seq, snapshots } = observation;
  const { environment } = services;
  const about = { origin: "observed", callId, subject } as const;
  const inCheckout: string[] = [];
  const edits: ContentChange[] = [];
  // The latest batch is held back, so that the usual single one is logged together with the end.
  let last: CallRecord = { ...about, changes: [] };
  for (const { folder, snapshotId } of snapshots) {
    try {
      let isBranchChanged = false;
      for (let hasMore = true; hasMore;) {
        const batch = await environment.changesSince({ snapshotId });
        hasMore = batch.hasMore;
        isBranchChanged ||= batch.isBranchChanged ?? false;
        const sorted = await attribute(services, observation, { ...batch, isBranchChanged });
        observation.uncovered.push(...batch.uncovered);
        edits.push(
          ...sorted.changes.filter(({ before, after }) => before && after).slice(0, MAX_SHOWN_EDITS - edits.length),
        );
        if (folder === state.worktree?.repository)
          inCheckout.push(...sorted.changes.map(({ path }) => within(folder, path) ?? path));
        if (!isEmpty(last) && !isEmpty(sorted)) await record(services, ownerOf(state), last);
        if (!isEmpty(sorted)) last = { ...about, ...sorted };
      }
    } catch (error) {
      // The snapshot is the only copy so far, so it waits for the disk to have room again.
      if (problemOf(error).kind === "storageFailed") throw error;
      observation.uncovered.push(missed(folder, error));
    }
  }
  const ending: Draft[] = [{ type: "files.watched", ofSeq: seq }];
  // Editors have long since shown what was written in the background, or before a crash.
  if (observation.durationMs !== undefined) ending.push(...(await showEdits(environment, edits)));
  if (inCheckout.length) {
    const text = `That command changed your own folder, outside the worktree: ${firstOf(inCheckout, 5).join(", ")}. Rewind takes it back.`;
    ending.push({ type: "notice.added", text });
  }
  await record(services, ownerOf(state), { ...last, uncovered: observation.uncovered }, ending);
  await Promise.all(snapshots.map(({ snapshotId }) => environment.dropSnapshot({ snapshotId })));
}

/** The disk keeps a command's edit, as the next command relies on it. So a buffer that was typed in needs it too. */
async function showEdits(environment: Environment, edits: ContentChange[]): Promise<Draft[]> {
  const notices = edits.map(async (edit): Promise<Draft[]> => {
    const name = basename(edit.path);
    const shown = await showInEditors(environment, edit, { keepsDisk: true }).catch(() => "saved");
    const merged = `A command changed ${name}, and the change has joined your unsaved edits. When you save, Overwrite keeps both.`;
    return shown === "saved" ? [] : [{ type: "notice.added", text: shown === "clash" ? describeClash(name) : merged }];
  });
  return (await Promise.all(notices)).flat();
}

export function missed(folder: string, error: unknown): Uncovered {
  return {
    subject: folder,
    reason: `what commands changed there is not known. ${messageOf(error).replace(/\.$/, "")}`,
  };
}

type Sorted = Pick<CallRecord, "changes" | "unattributed" | "staged" | "folders">;

function isEmpty({ changes, unattributed = [], staged = [], folders = [] }: Sorted): boolean {
  return changes.length + unattributed.length + staged.length + folders.length === 0;
}

async function attribute(services: Services, observation: Observation, batch: SnapshotChanges): Promise<Sorted> {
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

/** What is known to be someone else's write, or is recorded already, is where the call's own change begins. */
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
