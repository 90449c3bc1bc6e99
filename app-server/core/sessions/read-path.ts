import type { SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { pathTo } from "../../../shared/state/path";
import type { Store } from "../../platform/store/store";

export const PAGE_EVENTS = 200;

/** The last `limit` events of the conversation that leads to the event `seq`, oldest first. */
export async function readPath(
  store: Store,
  state: SessionState,
  seq: number,
  limit = Infinity,
  afterSeq = 0,
): Promise<SessionEvent[]> {
  let events: SessionEvent[] = [];
  for (const { after, last } of pathTo(state, seq)) {
    const length = Math.min(last - Math.max(after, afterSeq), limit - events.length);
    if (length > 0) events = [...(await store.eventsAfter(state.sessionId, last - length, length)), ...events];
  }
  return events;
}

/** The first `limit` events of the current conversation that follow the event `seq`. */
export async function readPathAfter(
  store: Store,
  state: SessionState,
  seq: number,
  limit: number,
): Promise<SessionEvent[]> {
  let events: SessionEvent[] = [];
  for (const { after, last } of pathTo(state, state.seq).toReversed()) {
    const start = Math.max(after, seq);
    const length = Math.min(last - start, limit - events.length);
    if (length > 0) events = [...events, ...(await store.eventsAfter(state.sessionId, start, length))];
  }
  return events;
}

/** The event before `seq` in its conversation. */
export function seqBefore({ rewinds }: SessionState, seq: number): number {
  return rewinds.find((rewind) => rewind.seq === seq)?.toSeq ?? seq - 1;
}
