import type { Reply } from "./reply";
import type { Endpoint } from "./request";

/** A cold local model can take minutes to begin, and a reasoning one can think for minutes between two words. */
const FIRST_TOKEN_SECONDS = 600;
const SILENCE_SECONDS = 300;

/** Aborts a reply that has stopped coming. Pings and whitespace are no sign of life. */
export function watchForSilence(reply: Reply, endpoint: Endpoint): { signal: AbortSignal; stop: () => void } {
  const { firstTokenSeconds = FIRST_TOKEN_SECONDS, silenceSeconds = SILENCE_SECONDS } = endpoint;
  const silence = new AbortController();
  const startedAt = Date.now();
  function check(): void {
    const seconds = reply.lastActivityAt ? silenceSeconds : firstTokenSeconds;
    const isSilent = Date.now() - (reply.lastActivityAt ?? startedAt) > seconds * 1000;
    if (isSilent) silence.abort(new Error(`it sent nothing for ${seconds} seconds`));
  }
  const timer = setInterval(check, 250 * Math.min(firstTokenSeconds, silenceSeconds, 20));
  return { signal: silence.signal, stop: () => clearInterval(timer) };
}
