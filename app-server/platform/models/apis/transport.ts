// How the provider SDKs' clients are made.

import { HttpError } from "../errors/http-error";
import type { Endpoint } from "../request";
import { lightFetch } from "./light-fetch";

interface ClientOptions {
  baseURL: string;
  apiKey: string;
  defaultHeaders: Record<string, string | null>;
  defaultQuery: Record<string, string> | undefined;
  fetch: typeof fetch;
  maxRetries: number;
  timeout: number;
  logLevel: "off";
}

const DAY_MS = 24 * 60 * 60_000;

/**
 * The options for both SDKs. Their retries are off because the loop retries where the user sees it, and their timeout
 * is long because silence.ts enforces its own.
 */
export function clientOptions({ baseUrl, apiKey, apiKeyHeader, headers, query, fetch: own }: Endpoint): ClientOptions {
  const send = own ?? lightFetch;
  return {
    baseURL: baseUrl,
    // The SDKs insist on a key, which a local server does not have. A null header is not sent.
    apiKey: apiKey || "unused",
    defaultHeaders: {
      ...((!apiKey || apiKeyHeader) && { authorization: null }),
      ...(apiKey && apiKeyHeader && { [apiKeyHeader.toLowerCase()]: apiKey }),
      ...headers,
    },
    defaultQuery: query,
    // A redirect would carry the key to another address.
    fetch: async (url, init) =>
      requireSuccess(await send(url, { ...init, body: wellFormed(init?.body), redirect: "manual" })),
    maxRetries: 0,
    timeout: DAY_MS,
    logLevel: "off",
  };
}

/** The SDKs keep only the part of an error's body that their own maker would send, so the body is taken before they see it. */
async function requireSuccess(response: Response): Promise<Response> {
  const isWebPage = response.headers.get("content-type")?.startsWith("text/html");
  if (response.ok && !isWebPage) return response;
  throw new HttpError(response.status, response.headers, await response.text());
}

/** Keeps the last client while its address and key stay the same. Making one builds a hundred objects. */
export function cachingClient<Client>(make: (endpoint: Endpoint) => Client): (endpoint: Endpoint) => Client {
  let last: { identity: string; fetch: unknown; client: Client } | undefined;
  return (endpoint) => {
    const { baseUrl, apiKey, apiKeyHeader, headers, query, cloud, fetch } = endpoint;
    const identity = JSON.stringify([baseUrl, apiKey, apiKeyHeader, headers, query, cloud]);
    if (last?.identity !== identity || last.fetch !== fetch) last = { identity, fetch, client: make(endpoint) };
    return last.client;
  };
}

/**
 * Text from a model, a tool or a client may hold half of a surrogate pair, and providers reject JSON with one, in this
 * request and every later one. `JSON.stringify` escapes only those halves.
 */
function wellFormed(body: RequestInit["body"]): RequestInit["body"] {
  if (typeof body !== "string" || !body.includes("\\ud")) return body;
  return body.replace(/\\(\\|ud[89a-f][0-9a-f]{2})/g, (escape, rest) => (rest === "\\" ? escape : "\uFFFD"));
}
