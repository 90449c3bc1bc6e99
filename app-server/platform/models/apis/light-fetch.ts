// As much of `fetch` as the provider SDKs use: text goes out, a stream comes back, and no redirect is followed.
// Node's own `fetch` is slower, most of all for a process's first request.

import type { IncomingMessage } from "node:http";

/** The `Response` constructor refuses a body with these. */
const STATUSES_WITHOUT_BODY = [204, 205, 304];

export async function lightFetch(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const address = new URL(url instanceof Request ? url.url : url);
  const { request } = address.protocol === "https:" ? await import("node:https") : await import("node:http");
  const headers = { ...Object.fromEntries(new Headers(init.headers)), "accept-encoding": "identity" };
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(address, { method: init.method, headers, signal: init.signal ?? undefined }, resolve)
      .on("error", reject)
      .end(init.body);
  });
  const { statusCode: status = 0, headersDistinct } = reply;
  const hasBody = !STATUSES_WITHOUT_BODY.includes(status);
  if (!hasBody) reply.resume();
  return new Response(hasBody ? bodyOf(reply) : null, {
    // The constructor also refuses a status that HTTP does not define.
    status: Math.min(status, 599),
    headers: Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [name, values.join(", ")]),
  });
}

function bodyOf(reply: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks: AsyncIterator<Uint8Array, undefined> = reply[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void reply.destroy(),
  });
}
