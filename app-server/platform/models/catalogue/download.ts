// Fetches JSON from a server that may answer with anything, or never.

import { lightFetch } from "../apis/light-fetch";
import { HttpError } from "../errors/http-error";
import type { Server } from "../request";

const MAX_BYTES = 16 * 1024 * 1024;

interface Download {
  signal: AbortSignal;
  fetch: typeof fetch | undefined;
  headers?: Record<string, string>;
  /** With a body, the request is a POST. */
  body?: object;
}

export async function downloadJson(url: string | URL, download: Download): Promise<unknown> {
  const { signal, headers, body, fetch: send = lightFetch } = download;
  const response = await send(url, {
    method: body ? "POST" : "GET",
    headers: { ...(body && { "content-type": "application/json" }), ...headers },
    body: body && JSON.stringify(body),
    // A redirect would carry the key to another address.
    redirect: "manual",
    signal,
  });
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > MAX_BYTES) throw new Error("its answer is larger than 16 MB");
    chunks.push(chunk);
  }
  // The decoder drops a byte order mark.
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  if (!response.ok) throw new HttpError(response.status, response.headers, text);
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("its answer is not JSON");
  }
}

/** Asks a provider, with its key and headers. `path` is relative to its address, and so stays at its origin. */
export function askServer(server: Server, path: string, signal: AbortSignal, body?: object): Promise<unknown> {
  const { api, baseUrl, apiKey, apiKeyHeader = api === "anthropic" ? "x-api-key" : undefined } = server;
  const url = new URL(path, baseUrl.replace(/\/*$/, "/"));
  for (const [name, value] of Object.entries(server.query ?? {})) url.searchParams.set(name, value);
  const headers = new Headers(api === "anthropic" ? { "anthropic-version": "2023-06-01" } : {});
  if (apiKey) headers.set(apiKeyHeader ?? "authorization", apiKeyHeader ? apiKey : `Bearer ${apiKey}`);
  for (const [name, value] of Object.entries(server.headers)) headers.set(name, value);
  return downloadJson(url, { signal, body, fetch: server.fetch, headers: Object.fromEntries(headers) });
}
