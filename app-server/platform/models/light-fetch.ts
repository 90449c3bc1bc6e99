// As much of `fetch` as the provider SDKs use: text goes out, a stream comes back, and no redirect is followed.
// Node's own compiles a WebAssembly parser on first use. The build gives the SDKs the same `Headers` and `Response`.

import { Headers, Response } from "node-fetch";
import type { IncomingMessage } from "node:http";

export async function lightFetch(url: string, init: RequestInit): Promise<Response> {
  const { request } = /^https:/i.test(url) ? await import("node:https") : await import("node:http");
  const headers = { ...Object.fromEntries(init.headers as Iterable<[string, string]>), "accept-encoding": "identity" };
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: init.method, headers, signal: init.signal ?? undefined }, resolve)
      .on("error", reject)
      .end(init.body as string | undefined);
  });
  return new Response(reply, {
    status: reply.statusCode,
    statusText: reply.statusMessage,
    headers: new Headers(reply.headers as Record<string, string>),
  });
}
