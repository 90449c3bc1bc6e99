// Reads the JSON events of a response. The SDKs' own readers expect their makers' servers: they hide `[DONE]`, skip
// events that have no name, and read nothing from a server that ignores `stream`.

import { createParser } from "eventsource-parser";
import { HttpError } from "../errors/http-error";

/** Stands for `data: [DONE]`. */
export const DONE = Symbol("done");

/** A response that is read to its end leaves its connection open for the next request. */
const WAIT_FOR_END_MS = 1000;

/** Yields each event, or the whole body if it is JSON. An event that reports an error is thrown. */
export async function* eventsOf<Event>(response: Response): AsyncGenerator<Event | typeof DONE> {
  const reader = (response.body ?? new Blob().stream()).getReader() as ReadableStreamDefaultReader<Uint8Array>;
  const decoder = new TextDecoder();
  const pending: string[] = [];
  const parser = createParser({
    onEvent: ({ event, data }) => pending.push(event === "error" ? JSON.stringify({ error: data }) : data),
    // Older versions of llama.cpp send an error as a field of its own.
    onError: ({ field, value }) => field === "error" && pending.push(JSON.stringify({ error: value })),
  });
  let isJson: boolean | undefined;
  let json = "";
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const text = decoder.decode(read.value, { stream: true });
      if (text.trim()) isJson ??= /^\s*[[{]/.test(text);
      if (isJson) json += text;
      else parser.feed(text);
      for (const data of pending.splice(0)) yield* parseEvent<Event>(data);
    }
    if (isJson) yield parseBody(response, json) as Event;
    // Some servers leave out the blank line after their last event.
    parser.feed("\n\n");
    for (const data of pending) yield* parseEvent<Event>(data);
  } finally {
    void discardRest(reader);
  }
}

function parseEvent<Event>(data: string): (Event | typeof DONE)[] {
  const text = data.trim();
  if (text.startsWith("[DONE]")) return [DONE];
  // Anything else that is not an object only keeps the connection alive.
  if (!text.startsWith("{")) return [];
  const event = JSON.parse(text) as Envelope;
  const error = errorIn(event);
  if (error) throw Object.assign(new Error("the provider reported an error"), { error });
  return [event as Event];
}

/** The fields of an event or a body that tell a reply from a failure. */
interface Envelope {
  error?: unknown;
  /** Older versions of vLLM send an error's fields at the top, and name the object "error". */
  object?: unknown;
  /** MiniMax sends this with every event. Its code is 0 if all is well. */
  base_resp?: { status_code?: number } | null;
  /** OpenRouter may put an error into the choice. */
  choices?: { error?: unknown }[] | null;
  content?: unknown;
  output?: unknown;
}

function errorIn(event: Envelope): object | undefined {
  // Some servers send an error with empty fields beside every good chunk.
  const isFilled = (error: unknown): boolean =>
    Boolean(error) && (typeof error !== "object" || Object.values(error as object).some(Boolean));
  if (isFilled(event.error) || event.object === "error" || event.base_resp?.status_code) return event;
  return isFilled(event.choices?.[0]?.error) ? event.choices?.[0] : undefined;
}

/** Some servers answer an unknown path, or report a failure, with the status 200. */
function parseBody({ status, headers }: Response, json: string): object {
  const body = JSON.parse(json) as Envelope;
  if (errorIn(body) || !(body.choices ?? body.content ?? body.output)) throw new HttpError(status, headers, json);
  return body;
}

async function discardRest(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
  const ignore = (): undefined => undefined;
  const timer = setTimeout(() => void reader.cancel().catch(ignore), WAIT_FOR_END_MS).unref();
  while ((await reader.read().catch(ignore))?.done === false) continue;
  clearTimeout(timer);
}
