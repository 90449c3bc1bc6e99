// The SDKs' HTTP. Node's own `fetch` compiles a WebAssembly parser on first use, which costs start-up time and
// memory; node-fetch uses the native one. esbuild.mjs points the SDKs' `Headers` and `Response` at it too.

import nodeFetch, { type RequestInit } from "node-fetch";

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
