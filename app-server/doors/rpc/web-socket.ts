// `tiller serve --ws`. Whoever gets in can run commands as the user, so each way in is closed unless it is named.

import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, STATUS_CODES, type IncomingMessage } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { isIP, type AddressInfo } from "node:net";
import type { Writable } from "node:stream";
import { promisify } from "node:util";
import { WebSocketServer, type WebSocket } from "ws";
import { TillerError } from "../../../shared/protocol/errors";
import { MAX_FRAME_BYTES } from "../../../shared/protocol/spec";
import type { Server, StartServer } from "../../core/server";
import { toldToEnd } from "../lifetime";
import { gatherWrites, serveMessages } from "./serve";

export interface WebSocketOptions {
  host?: string;
  port?: string;
  origin?: string[];
  tlsCert?: string;
  tlsKey?: string;
}

const PROTOCOL = "tiller";
const MIN_TOKEN_LENGTH = 16;
/** A client that has not answered one ping by the next is gone. */
const PING_MS = 30_000;

export async function serveWebSocket(startServer: StartServer, options: WebSocketOptions): Promise<void> {
  const { host = "127.0.0.1", port = "0", tlsCert, tlsKey } = options;
  const given = process.env.TILLER_TOKEN?.trim();
  const token = given || randomBytes(32).toString("base64url");
  const origins = (options.origin ?? []).map(originOf);
  if (token.length < MIN_TOKEN_LENGTH) throw misuse(`TILLER_TOKEN needs at least ${MIN_TOKEN_LENGTH} characters.`);
  if (!/^\d+$/.test(port) || Number(port) > 65_535) throw misuse(`--port ${port} is no port. Give 0 to 65535.`);
  if (!tlsCert !== !tlsKey) throw misuse("Give --tls-cert and --tls-key together.");
  if (!tlsCert && !isLoopback(host))
    throw misuse(`Listening on "${host}" needs --tls-cert and --tls-key. Only loopback can do without.`);

  const listener =
    tlsCert && tlsKey ? createSecureServer({ cert: readFileSync(tlsCert), key: readFileSync(tlsKey) }) : createServer();
  const server = await startServer({ kind: "daemon", door: "serve", variables: process.env });
  // A frame that is a little too large gets a typed error. One far too large is not even taken in.
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: 2 * MAX_FRAME_BYTES,
    handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
  });
  listener.on("request", (_, response) =>
    response.writeHead(426, { upgrade: "websocket" }).end("This address takes WebSocket connections.\n"),
  );
  listener.on("upgrade", (request, socket, head) => {
    socket.on("error", () => undefined);
    const refusal = refusalOf(request, token, origins);
    if (!refusal)
      return sockets.handleUpgrade(request, socket, head, (client) => void serveClient(server, client, socket));
    socket.end(
      `HTTP/1.1 ${refusal.status} ${STATUS_CODES[refusal.status]}\r\nConnection: close\r\n\r\n${refusal.reason}\n`,
      () => socket.destroy(),
    );
  });

  try {
    await once(listener.listen(Number(port), host), "listening");
    const url = `${tlsCert ? "wss" : "ws"}://${isIP(host) === 6 ? `[${host}]` : host}:${(listener.address() as AddressInfo).port}`;
    console.log(JSON.stringify({ url, ...(!given && { token }) }));
    await Promise.race([toldToEnd(), server.drained]);
  } finally {
    listener.close();
    await server.close();
  }
}

/** A browser cannot set a header, so it offers the token as a subprotocol. An address would end up in logs. */
function refusalOf(
  { headers }: IncomingMessage,
  token: string,
  origins: string[],
): { status: number; reason: string } | undefined {
  if (headers.origin !== undefined && !origins.includes(headers.origin.toLowerCase()))
    return { status: 403, reason: "Pages of this origin may not connect. Name it with --origin." };
  const offered =
    /^Bearer +(.+)/i.exec(headers.authorization ?? "")?.[1] ??
    /(?:^|[ ,])token\.([^ ,]+)/.exec(headers["sec-websocket-protocol"] ?? "")?.[1];
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  if (timingSafeEqual(digest(offered ?? ""), digest(token))) return undefined;
  return { status: 401, reason: 'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN".' };
}

async function serveClient(server: Server, socket: WebSocket, wire: Writable): Promise<void> {
  const connection = serveMessages(
    server,
    promisify((json: string, done: (error?: Error) => void) => {
      gatherWrites(wire);
      socket.send(json, done);
    }),
  );
  let hasAnswered = true;
  const pings = setInterval(() => {
    if (hasAnswered) socket.ping();
    else socket.terminate();
    hasAnswered = false;
  }, PING_MS);
  socket
    .on("message", (data) => connection.receive((data as Buffer).toString()))
    .on("pong", () => (hasAnswered = true))
    .on("error", () => undefined) // The library closes it, with the reason.
    .on("close", () => connection.end());
  await connection.left;
  clearInterval(pings);
  if (socket.bufferedAmount) socket.terminate();
  else socket.close();
}

function isLoopback(host: string): boolean {
  return host === "::1" || host.toLowerCase() === "localhost" || (isIP(host) === 4 && host.startsWith("127."));
}

function originOf(typed: string): string {
  const url = URL.canParse(typed) ? new URL(typed) : undefined;
  if (url?.host) return `${url.protocol}//${url.host}`.toLowerCase();
  throw misuse(`--origin ${typed} is no origin. Write it like https://example.com.`);
}

function misuse(message: string): TillerError {
  return new TillerError("invalidParams", message);
}
