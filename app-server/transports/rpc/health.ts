import type { IncomingMessage, ServerResponse } from "node:http";
import type { Server } from "../../core/server";

/** Answers `/healthz` (the process is alive) and `/readyz` (it can take work). Returns false for any other request. */
export function answerHealth({ cluster }: Server, { url }: IncomingMessage, response: ServerResponse): boolean {
  if (url !== "/healthz" && url !== "/readyz") return false;
  const isReady = url === "/healthz" || !cluster?.problem();
  response.writeHead(isReady ? 200 : 503, { "content-type": "text/plain" }).end(isReady ? "ok\n" : "not ready\n");
  return true;
}
