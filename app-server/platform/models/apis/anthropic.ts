import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import type { Adapter } from "../request";
import { bodyOf, showsProgressNotes, type Body } from "./anthropic-request";
import { readStream } from "./anthropic-stream";
import { cachingClient, clientOptions } from "./transport";

const PROGRESS_NOTES_BETA = "thinking-display-updates-2026-08-18";

/** The full client would load all the rest of Anthropic's API. */
const clientFor = cachingClient(
  (endpoint) =>
    new BaseAnthropic({ ...clientOptions(endpoint), authToken: null, streamIdleTimeout: null, openTelemetry: false }),
);

export const anthropic: Adapter<Body> = {
  bodyOf,
  stream: (endpoint, ...rest) => streamWith(clientFor(endpoint), endpoint, ...rest),
};

export async function streamWith(
  client: BaseAnthropic,
  ...[endpoint, body, reply, signal]: Parameters<Adapter<Body>["stream"]>
): Promise<void> {
  const hasNotes = showsProgressNotes(body);
  // A request's header replaces the client's, so the betas that the user has named are repeated.
  const ownBetas = Object.entries(endpoint.headers).find(([name]) => name.toLowerCase() === "anthropic-beta")?.[1];
  const headers = hasNotes ? { "anthropic-beta": [ownBetas, PROGRESS_NOTES_BETA].filter(Boolean).join(",") } : {};
  const response = await client.post("/v1/messages", { body, headers, stream: true, signal }).asResponse();
  await readStream(response, reply, hasNotes);
}
