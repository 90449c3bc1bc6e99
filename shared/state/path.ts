// A log only grows, and a rewind is one more event. The conversation is the path that leads to the last event.

import type { SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";

/** The events whose `seq` is greater than `after`, up to and including `last`. */
export interface SeqRange {
  after: number;
  last: number;
}

/** Returns the ranges of events that lead to the event `seq`, latest range first. */
export function pathTo({ rewinds }: Pick<SessionState, "rewinds">, seq: number): SeqRange[] {
  const path: SeqRange[] = [];
  let last = seq;
  for (const rewind of rewinds.toReversed()) {
    if (rewind.seq > last) continue;
    path.push({ after: rewind.seq - 1, last });
    last = rewind.toSeq;
  }
  return [...path, { after: 0, last }];
}

export function isOnPath(path: SeqRange[], { seq }: Pick<SessionEvent, "seq">): boolean {
  return path.some(({ after, last }) => seq > after && seq <= last);
}
