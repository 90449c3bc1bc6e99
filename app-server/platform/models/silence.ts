import { isOllamaCloud } from "./catalogue/addresses";
import { profileNamed } from "./profiles";
import type { Reply } from "./reply";
import type { Endpoint } from "./request";

/** A reasoning model can think for minutes before its first word, or between two. */
const FIRST_TOKEN_SECONDS = 600;
const SILENCE_SECONDS = 300;
/** Some gateways hold back a call's arguments until they are whole, which for a long file takes this long. */
const OPEN_CALL_SECONDS = 900;
/** The user's own hardware may need this long to read a prompt or write a call, and a retry would only start again. */
const OWN_HARDWARE_SECONDS = 3600;

/** Interrupts a reply that has stopped coming. Pings and whitespace are no sign of life. Returns what ends the watch. */
export function watchForSilence(reply: Reply, endpoint: Endpoint): () => void {
  const startedAt = Date.now();
  function check(): void {
    const seconds = allowedSeconds(reply, endpoint);
    const isSilent = Date.now() - (reply.lastActivityAt ?? startedAt) > seconds * 1000;
    if (isSilent) reply.interruption.abort(new Error(`it sent nothing for ${seconds} seconds`));
  }
  const timer = setInterval(check, 250 * Math.min(endpoint.firstTokenSeconds ?? 20, endpoint.silenceSeconds ?? 20, 20));
  return () => clearInterval(timer);
}

function allowedSeconds({ lastActivityAt, parts }: Reply, endpoint: Endpoint): number {
  const configured = lastActivityAt ? endpoint.silenceSeconds : endpoint.firstTokenSeconds;
  if (configured) return configured;
  if (profileNamed(endpoint.profile ?? "")?.isLocal && !isOllamaCloud(endpoint, endpoint.model))
    return OWN_HARDWARE_SECONDS;
  if (parts.at(-1)?.type === "toolCall") return OPEN_CALL_SECONDS;
  return lastActivityAt ? SILENCE_SECONDS : FIRST_TOKEN_SECONDS;
}
