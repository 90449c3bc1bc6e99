// The SDKs' HTTP. Node's own `fetch` compiles a WebAssembly parser on first use, which costs start-up time and
// memory; node-fetch uses the native one. The build points the SDKs' `Headers` and `Response` at it too.

import nodeFetch, { type RequestInit } from "node-fetch";
import type { Endpoint } from "./request";

/** A cold local model can take minutes to begin. */
export const SILENCE_LIMIT_MS = 10 * 60_000;

// A redirect would carry the key to another address.
const send = (url: string | URL, init?: RequestInit): unknown => nodeFetch(url, { ...init, redirect: "manual" });

/** Retrying is the loop's job, where the user sees it. */
export const clientOptions = {
  fetch: send as typeof fetch,
  maxRetries: 0,
  timeout: SILENCE_LIMIT_MS,
  logLevel: "off",
} as const;

/** Keeps the last client while its address and key stay the same. Making one builds a hundred objects. */
export function reusing<Client>(make: (endpoint: Endpoint) => Client): (endpoint: Endpoint) => Client {
  let last: { identity: string; client: Client } | undefined;
  return (endpoint) => {
    const identity = JSON.stringify([endpoint.baseUrl, endpoint.apiKey, endpoint.headers]);
    if (last?.identity !== identity) last = { identity, client: make(endpoint) };
    return last.client;
  };
}
