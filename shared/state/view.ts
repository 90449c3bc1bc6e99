import type { SessionUpdate } from "../client/follow";
import type { Delta, SessionEvent } from "../protocol/events";
import type { SessionState } from "../protocol/session";
import { addDelta, dropReplacedDeltas } from "./live";
import { reduce } from "./session";
import { addToTranscript, type TranscriptItem } from "./transcript";

/** Everything that a chat shows of a session: its state, its latest events as rows, and the text that is streaming. */
export interface SessionView {
  state: SessionState;
  events: SessionEvent[];
  items: TranscriptItem[];
  live: Delta[];
}

/** Consecutive events of a conversation, with their rows. */
export type Stretch = Pick<SessionView, "events" | "items">;

const KEPT_EVENTS = 300;

export function updateView(view: SessionView | null, update: SessionUpdate): SessionView | null {
  if (update.type === "snapshot") return { ...update.snapshot, ...eventsWithItems(update.snapshot.events) };
  if (!view) return null;
  if (update.type === "rejoined") return { ...view, live: update.live };
  if (update.type === "delta") return { ...view, live: addDelta(view.live, update.delta) };
  const { event } = update;
  return {
    state: reduce(view.state, event),
    events: [...view.events, event],
    items: addToTranscript(view.items, event),
    live: dropReplacedDeltas(view.live, event),
  };
}

/** Whether a session only directs other sessions. It changes no files, so it has no commands, forks or rewinds. */
export function isCoordinator({ kind }: Pick<SessionState, "kind">): boolean {
  return kind === "router" || kind === "dispatch" || kind === "watchdog" || kind === "initiative";
}

export function canBranch(state: SessionState): boolean {
  return !state.lineage && !isCoordinator(state);
}

/** Whether the last turn has ended early, so that `turn/retry` would continue it. */
export function canRetry({ turn, lastTurnStatus }: SessionState): boolean {
  return !turn && lastTurnStatus !== null && lastTurnStatus !== "completed";
}

/** The `beforeSeq` of the page above what is shown, if there is one. */
export function earlierCursor({ events: [first] }: Stretch): number | undefined {
  return first && first.seq > 1 ? first.seq : undefined;
}

/** Prepends a page of earlier events. A page that does not lead to the first event shown, as after a switch of session, is dropped. */
export function withEarlier<T extends Stretch>(view: T, page: SessionEvent[]): T {
  if (page.at(-1)?.id !== view.events[0]?.parentId) return view;
  return { ...view, ...eventsWithItems([...page, ...view.events]) };
}

/** Forgets the oldest events once there are many, so that a long session costs no more than a short one. */
export function trimView(view: SessionView): SessionView {
  return view.events.length > 2 * KEPT_EVENTS ? { ...view, ...eventsWithItems(view.events.slice(-KEPT_EVENTS)) } : view;
}

export function eventsWithItems(events: SessionEvent[]): Stretch {
  return { events, items: events.reduce(addToTranscript, []) };
}
