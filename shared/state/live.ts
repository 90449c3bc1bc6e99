import type { Delta, SessionEvent } from "../protocol/events";

/** A running command shows its latest output only; its result keeps the beginning too. */
const LIVE_OUTPUT_CHARACTERS = 16_000;

/** Adds streamed text to what is on show. Deltas of one attempt and kind are joined. */
export function addDelta(live: readonly Delta[], { attemptId, kind, text }: Delta): Delta[] {
  const earlier = live.find((other) => other.attemptId === attemptId && other.kind === kind);
  const joined = (earlier?.text ?? "") + text;
  const delta = { attemptId, kind, text: kind === "output" ? joined.slice(-LIVE_OUTPUT_CHARACTERS) : joined };
  return earlier ? live.map((other) => (other === earlier ? delta : other)) : [...live, delta];
}

/** Drops the streamed text that an event replaces. */
export function settleLive(live: Delta[], event: SessionEvent): Delta[] {
  switch (event.type) {
    case "model.replied":
    case "model.retrying":
      return live.filter(({ attemptId }) => attemptId !== event.attemptId);
    case "tool.finished":
      return live.filter(({ attemptId }) => attemptId !== event.callId);
    case "turn.ended":
      return [];
    default:
      return live;
  }
}
