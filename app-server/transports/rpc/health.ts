import type { IncomingMessage, ServerResponse } from "node:http";
import type { Server } from "../../core/server";

/** `/healthz`: the process answers. `/readyz`: it can take work. Returns whether the request was for one of them. */
export function answerHealth({ cluster }: Server, { url }: IncomingMessage, response: ServerResponse): boolean {
  if (url !== "/healthz" && url !== "/readyz") return false;
  const isReady = url === "/healthz" || !cluster?.problem();
  response.writeHead(isReady ? 200 : 503, { "content-type": "text/plain" }).end(isReady ? "ok\n" : "not ready\n");
  return true;
}
