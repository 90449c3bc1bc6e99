import type { Reply } from "./reply";
import type { Endpoint } from "./request";

/** A cold local model can take minutes to begin, and a reasoning one can think for minutes between two words. */
const FIRST_TOKEN_SECONDS = 600;
const SILENCE_SECONDS = 300;

/** Interrupts a reply that has stopped coming. Pings and whitespace are no sign of life. Returns what ends the watch. */
export function watchForSilence(reply: Reply, endpoint: Endpoint): () => void {
  const { firstTokenSeconds = FIRST_TOKEN_SECONDS, silenceSeconds = SILENCE_SECONDS } = endpoint;
  const startedAt = Date.now();
  function check(): void {
    const seconds = reply.lastActivityAt ? silenceSeconds : firstTokenSeconds;
    const isSilent = Date.now() - (reply.lastActivityAt ?? startedAt) > seconds * 1000;
    if (isSilent) reply.interruption.abort(new Error(`it sent nothing for ${seconds} seconds`));
  }
  const timer = setInterval(check, 250 * Math.min(firstTokenSeconds, silenceSeconds, 20));
  return () => clearInterval(timer);
}
