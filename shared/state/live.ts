import type { Delta, SessionEvent } from "../protocol/events";
import { textTail } from "../util/truncate";

/** A running command shows its latest output only; its result keeps the beginning too. */
const LIVE_OUTPUT_CHARACTERS = 16_000;

/** Adds a delta to the streaming text. Deltas of one attempt and kind are joined, and a new reply replaces one that was cut off. */
export function addDelta(live: readonly Delta[], added: Delta): Delta[] {
  const { attemptId, kind, text } = added;
  const earlier = live.find((other) => other.attemptId === attemptId && other.kind === kind);
  const joined = (earlier?.text ?? "") + text;
  const screen = added.screen ?? earlier?.screen;
  const delta = {
    ...added,
    ...(screen !== undefined && { screen }),
    text: kind === "output" ? textTail(joined, LIVE_OUTPUT_CHARACTERS) : joined,
  };
  if (earlier) return live.map((other) => (other === earlier ? delta : other));
  return [...live.filter((other) => [kind, other.kind].includes("output") || other.attemptId === attemptId), delta];
}

/** Drops the streamed text that an event replaces. */
export function dropReplacedDeltas(live: Delta[], event: SessionEvent): Delta[] {
  const ended = attemptEndedBy(event);
  if (ended !== undefined) return live.filter(({ attemptId }) => attemptId !== ended);
  return event.type === "turn.ended" ? [] : live;
}

export function attemptEndedBy(event: SessionEvent): string | undefined {
  if (event.type === "tool.finished") return event.callId;
  return event.type === "model.replied" || event.type === "model.retrying" ? event.attemptId : undefined;
}
