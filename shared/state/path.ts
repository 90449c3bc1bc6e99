// A log only grows, and a rewind is one more event. The conversation is the path that leads to the last event.

import type { SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";

/** The events after `after`, up to and with `last`. */
export interface Stretch {
  after: number;
  last: number;
}

/** The path to the event `seq`, latest stretch first. */
export function pathTo({ rewinds }: Pick<SessionState, "rewinds">, seq: number): Stretch[] {
  const path: Stretch[] = [];
  let last = seq;
  for (const rewind of rewinds.toReversed()) {
    if (rewind.seq > last) continue;
    path.push({ after: rewind.seq - 1, last });
    last = rewind.toSeq;
  }
  return [...path, { after: 0, last }];
}

export function isOnPath(path: Stretch[], { seq }: Pick<SessionEvent, "seq">): boolean {
  return path.some(({ after, last }) => seq > after && seq <= last);
}
