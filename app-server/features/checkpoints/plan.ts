import { isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { RecordedChange, RestoredFile, Uncovered } from "../../../shared/protocol/checkpoint";
import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { EXPIRED, loadImage, readRecords } from "../../core/files/records";
import { hasEffect, markBlocked, merged, openerFor, type Rewrite, type Step } from "../../core/files/rewrite";
import type { Services } from "../../core/services";
import { displayPath } from "../../platform/environment/paths";
import type { Store } from "../../platform/store/store";

export interface RestorePlan {
  files: { rewrite: Rewrite; shown: RestoredFile }[];
  uncovered: Uncovered[];
}

type Recorded = SessionEvent<"files.changed" | "files.watching" | "checkpoint.restored">;

interface Trail {
  /** Latest first. */
  changes: RecordedChange[];
  isObserved: boolean;
  /** A restore has already taken back the records after this `seq`. */
  restoredTo: number;
}

/** How to take back what the session has changed after the event `toSeq`. */
export async function planRestore(
  { store, environments }: Services,
  state: SessionState,
  toSeq: number,
  only?: string[],
): Promise<RestorePlan> {
  const { sessionId, workDir } = state;
  const events = await readRecords(store, sessionId, ["files.changed", "files.watching", "checkpoint.restored"], toSeq);
  const trails = trailsOf(events, toSeq);
  const open = await openerFor(environments[state.environment], trails.keys());
  const planned = [];
  for (const [path, { changes, isObserved }] of trails) {
    const name = displayPath(workDir, path);
    if (!changes.length || (only && !only.includes(name))) continue;
    const steps: Step[] = [];
    for (const { before, after } of changes)
      steps.push({ from: await loadImage(store, sessionId, after), to: await loadImage(store, sessionId, before) });
    const rewrite = merged(await open(path), steps, EXPIRED);
    if (rewrite.conflict || hasEffect(rewrite)) planned.push({ rewrite, name, isObserved });
  }
  markBlocked(planned.map(({ rewrite }) => rewrite));
  const files: RestorePlan["files"] = planned.map(({ rewrite, name: path, isObserved }) => {
    const { before, after, conflict } = rewrite;
    const effect = !before ? "create" : after ? "change" : "delete";
    return { rewrite, shown: { path, effect, coverage: isObserved ? "observed" : "captured", conflict } };
  });
  files.sort((a, b) => (a.shown.path < b.shown.path ? -1 : 1));
  return { files, uncovered: [...(await unrecordedTurns(store, state, toSeq)), ...uncoveredIn(events, workDir)] };
}

/** The changes to take back in each file. Those that follow each other directly are one, so fewer merges can clash. */
function trailsOf(events: Recorded[], toSeq: number): Map<string, Trail> {
  const trails = new Map<string, Trail>();
  const restores = new Map(
    events.flatMap((event) => (event.type === "checkpoint.restored" ? [[event.undoSeq, event.toSeq]] : [])),
  );
  for (const event of events.toReversed()) {
    // What the user does in a review is their own edit.
    if (event.type !== "files.changed" || event.origin === "review") continue;
    const restoredTo = restores.get(event.seq) ?? -1;
    for (const change of event.changes) {
      const trail = trails.get(change.path) ?? { changes: [], isObserved: false, restoredTo: Infinity };
      trails.set(change.path, trail);
      if (event.seq > trail.restoredTo) continue;
      if (restoredTo >= toSeq) {
        trail.restoredTo = restoredTo;
        continue;
      }
      trail.isObserved ||= event.origin === "observed";
      const later = isDeepStrictEqual(trail.changes.at(-1)?.before, change.after) ? trail.changes.pop() : undefined;
      const joined = { ...change, after: (later ?? change).after };
      if (!isDeepStrictEqual(joined.before, joined.after)) trail.changes.push(joined);
    }
  }
  return trails;
}

/** A fork has the messages of its first turns and not their changes, and the first format recorded none. */
async function unrecordedTurns(store: Store, { sessionId }: SessionState, toSeq: number): Promise<Uncovered[]> {
  const [event] = await store.eventsAfter(sessionId, toSeq, 1);
  if (event?.type !== "message.delivered") return [];
  const turn = (await store.eventsOfType(sessionId, ["turn.started"])).findLast(({ seq }) => seq <= toSeq);
  const reason = turn
    ? "they were made before Tiller had checkpoints"
    : "they belong to the session that this was copied from";
  return turn?.workDir ? [] : [{ subject: "The changes of the earliest turns", reason }];
}

function uncoveredIn(events: Recorded[], workDir: string): Uncovered[] {
  const closed = new Set(
    events.map((event) => event.type === "files.changed" && event.origin === "observed" && event.callId),
  );
  const all = events.flatMap((event) => {
    if (event.type === "files.changed") return event.uncovered;
    if (event.type !== "files.watching" || closed.has(event.callId)) return [];
    return [{ subject: event.subject, reason: "it has not ended, or Tiller stopped while it ran" }];
  });
  const distinct = new Map(all.map((entry) => [`${entry.subject} ${entry.reason}`, entry]));
  return [...distinct.values()].map(({ subject, reason }) => ({
    subject: isAbsolute(subject) && subject !== workDir ? displayPath(workDir, subject) : subject,
    reason,
  }));
}
