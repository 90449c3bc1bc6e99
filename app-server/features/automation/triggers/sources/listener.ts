// The HTTP server for webhooks. Anyone may be calling, so a request is refused before its body is read wherever
// possible.

import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { isIPv6, type AddressInfo } from "node:net";
import type { Receipt } from "../../../../../shared/features/triggers/protocol";
import type { TriggerSettings } from "../../../../../shared/features/triggers/settings";
import { isKind, messageOf, TillerError, type ErrorKind } from "../../../../../shared/protocol/errors";
import { serverLog } from "../../../../platform/server-log";
import { aborted, type TaskControl } from "./source-task";

const MAX_BODY_BYTES = 2 * 1024 * 1024;
const MAX_CONNECTIONS = 256;
/** GitHub itself gives up on a delivery after ten seconds. */
const TIMEOUTS = { headersTimeout: 5000, requestTimeout: 10_000, connectionsCheckingInterval: 500 };
/**
 * Closing on a client that is still sending resets the connection, so the client first gets this long to read the
 * error.
 */
const LINGER_MS = 500;

const STATUSES: Partial<Record<ErrorKind, number>> = {
  invalidParams: 400,
  authentication: 401,
  notFound: 404,
  unknownMethod: 405,
  tooLarge: 413,
  tooMany: 429,
};
const HEADERS: Record<number, Record<string, string>> = {
  405: { allow: "POST" },
  413: { connection: "close" },
  429: { "retry-after": "60" },
};

export interface Delivery {
  body: Buffer;
  signature: string;
  headers: IncomingHttpHeaders;
}

export class Listener {
  /** Each running webhook's handler, by its source's name. */
  readonly hooks = new Map<string, (delivery: Delivery) => Promise<Receipt>>();
  address: string | undefined;

  async run({ port, host }: NonNullable<TriggerSettings["listener"]>, { signal, show }: TaskControl): Promise<void> {
    host ||= "127.0.0.1"; // To Node, an empty host is every interface.
    const server = createServer(TIMEOUTS, (request, response) => void this.answer(request, response));
    server.on("checkContinue", (request, response) => void this.answer(request, response, true));
    server.maxConnections = MAX_CONNECTIONS;
    await once(server.listen(port, host), "listening").catch((error: unknown) => {
      throw new Error(`Cannot listen on port ${port} of ${host} (${messageOf(error)}). Change \`triggers.listener\`.`);
    });
    server.on("error", (error) => serverLog("The webhook listener cannot take a connection", error));
    this.address = `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
    show(this.address);

    await aborted(signal);
    this.address = undefined;
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  }

  private async answer(request: IncomingMessage, response: ServerResponse, awaitsContinue = false): Promise<void> {
    try {
      const { headers, method, url = "" } = request;
      if (Number(headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge();
      const hook = this.hooks.get(nameIn(url));
      if (!hook) throw new TillerError("notFound", "No source is running at this path. Post to /hooks/NAME.");
      if (method !== "POST") throw new TillerError("unknownMethod", "Use POST.");
      const signature = headers["x-hub-signature-256"];
      if (typeof signature !== "string" || !/^sha256=[\da-f]{64}$/i.test(signature))
        throw new TillerError("authentication", "Send the body's HMAC in hex, as X-Hub-Signature-256: sha256=HMAC.");
      if (awaitsContinue) response.writeContinue();
      const receipt = await hook({ body: await bodyOf(request), signature: signature.toLowerCase(), headers });
      reply(response, receipt.isRepeat ? 200 : 202, { triggerId: receipt.triggerId, isRepeat: receipt.isRepeat });
    } catch (error) {
      const status = error instanceof TillerError && STATUSES[error.kind];
      if (status) return reply(response, status, { error: error.message });
      if (isKind(error, "closed")) {
        response.destroy();
        return;
      }
      // The error goes only to the log, since it may name the user's folders.
      serverLog("Cannot take a webhook", error);
      reply(response, 503, { error: "Tiller cannot store it now. Its log says why." });
    }
  }
}

function nameIn(url: string): string {
  try {
    return decodeURIComponent(/^\/hooks\/([^/?]+)\/?(?:\?|$)/.exec(url)?.[1] ?? "");
  } catch {
    throw new TillerError("invalidParams", "The path has an invalid % escape.");
  }
}

function bodyOf(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) {
        chunks.push(chunk);
        return;
      }
      request.pause();
      reject(tooLarge());
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", () => reject(new TillerError("closed", "The sender has gone.")));
  });
}

function tooLarge(): TillerError {
  return new TillerError("tooLarge", "The body is over the limit of 2 MiB.");
}

function reply(response: ServerResponse, status: number, answer: object): void {
  const body = `${JSON.stringify(answer)}\n`;
  const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
  response.writeHead(status, { ...headers, ...HEADERS[status] });
  if (status !== 413) {
    response.end(body);
    return;
  }
  response.write(body);
  setTimeout(() => response.destroy(), LINGER_MS).unref();
}
