// `tiller serve --ws`. It listens only on loopback and refuses web pages, unless an option says otherwise.

import { randomBytes } from "node:crypto";
import { on, once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, STATUS_CODES } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { isIP, type AddressInfo } from "node:net";
import { finished, type Writable } from "node:stream";
import { promisify } from "node:util";
import { WebSocketServer, type WebSocket } from "ws";
import { MACHINE_CLOSES, MAX_MACHINE_FRAME_BYTES } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import { MAX_FRAME_BYTES } from "../../../shared/protocol/spec";
import type { Connection, MachineSocket, StartServer } from "../../core/server";
import { terminationRequested } from "../lifetime";
import { admit } from "./authenticate";
import { drainWithin } from "./drain";
import { answerHealth } from "./health";
import { batchWrites, serveMessages } from "./serve";

export interface WebSocketOptions {
  host?: string;
  port?: string;
  origin?: string[];
  tlsCert?: string;
  tlsKey?: string;
}

const PROTOCOL = "tiller";
const MIN_TOKEN_LENGTH = 16;
/** A peer that has not answered a ping by the time of the next one is disconnected. */
const PING_MS = { client: 30_000, machine: 4000 };

export async function serveWebSocket(startServer: StartServer, options: WebSocketOptions): Promise<void> {
  const { host = "127.0.0.1", port = "0", tlsCert, tlsKey } = options;
  const given = process.env.TILLER_TOKEN?.trim();
  const token = given || randomBytes(32).toString("base64url");
  const origins = (options.origin ?? []).map(originOf);
  if (token.length < MIN_TOKEN_LENGTH) throw usageError(`TILLER_TOKEN needs at least ${MIN_TOKEN_LENGTH} characters.`);
  if (!/^\d+$/.test(port) || Number(port) > 65_535)
    throw usageError(`--port ${port} is not a valid port. Give 0 to 65535.`);
  if (!tlsCert !== !tlsKey) throw usageError("Give --tls-cert and --tls-key together.");
  if (!tlsCert && !isLoopback(host))
    throw usageError(
      `Listening on "${host}" needs --tls-cert and --tls-key. Only a loopback address works without TLS.`,
    );

  const listener =
    tlsCert && tlsKey ? createSecureServer({ cert: readFileSync(tlsCert), key: readFileSync(tlsKey) }) : createServer();
  const server = await startServer({ kind: "daemon", role: "serve", variables: process.env });
  // A frame up to twice the limit gets a `tooLarge` error. A larger one closes the connection without being read.
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: 2 * MAX_FRAME_BYTES,
    handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
  });
  const machines = new WebSocketServer({ noServer: true, maxPayload: MAX_MACHINE_FRAME_BYTES });
  listener.on("request", (request, response) => {
    if (!answerHealth(server, request, response))
      response.writeHead(426, { upgrade: "websocket" }).end("This address takes WebSocket connections.\n");
  });
  listener.on("upgrade", (request, socket, head) => {
    socket.on("error", () => undefined);
    void admit(server, request, token, origins).then((admitted) => {
      if ("acceptMachine" in admitted)
        return machines.handleUpgrade(request, socket, head, (machine) =>
          admitted.acceptMachine(machineSocketOf(machine, socket)),
        );
      if ("connection" in admitted) {
        finished(socket, () => admitted.connection.leave());
        return sockets.handleUpgrade(
          request,
          socket,
          head,
          (client) => void serveClient(admitted.connection, client, socket),
        );
      }
      const { status, reason } = admitted;
      socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n${reason}\n`, () =>
        socket.destroy(),
      );
    });
  });

  try {
    await once(listener.listen(Number(port), host), "listening");
    const url = `${tlsCert ? "wss" : "ws"}://${isIP(host) === 6 ? `[${host}]` : host}:${(listener.address() as AddressInfo).port}`;
    console.log(JSON.stringify({ url, ...(!given && { token }) }));
    await Promise.race([terminationRequested(), server.drained]);
    listener.close();
    await drainWithin(server);
  } finally {
    listener.close();
    await server.close();
  }
}

async function serveClient({ server, revoked }: Connection, socket: WebSocket, rawSocket: Writable): Promise<void> {
  const connection = serveMessages(
    server,
    promisify((json: string, done: (error?: Error) => void) => {
      batchWrites(rawSocket);
      socket.send(json, done);
    }),
  );
  dropWhenSilent(socket, rawSocket, PING_MS.client);
  socket
    .on("message", (data) => {
      if (socket.readyState === socket.OPEN) connection.receive((data as Buffer).toString());
    })
    .on("close", () => connection.end());
  void revoked.then(() => socket.close(MACHINE_CLOSES.revoked, "The token has been revoked."));
  await connection.disconnected;
  if (socket.bufferedAmount) socket.terminate();
  else socket.close();
}

function machineSocketOf(socket: WebSocket, rawSocket: Writable): MachineSocket {
  dropWhenSilent(socket, rawSocket, PING_MS.machine);
  const messages = on(socket, "message", { close: ["close"] }) as AsyncIterable<[Buffer]>;
  return {
    frames: (async function* () {
      for await (const [data] of messages) yield data.toString();
    })(),
    send: (frame) => socket.send(frame),
    close: (code, reason) => socket.close(code, reason),
  };
}

/** Any received byte counts as an answer to a ping, because a pong can be stuck behind a large frame. */
function dropWhenSilent(socket: WebSocket, rawSocket: Writable, ms: number): void {
  let hasAnswered = true;
  const pings = setInterval(() => {
    if (hasAnswered) socket.ping();
    else socket.terminate();
    hasAnswered = false;
  }, ms);
  rawSocket.on("data", () => {
    hasAnswered = true;
  });
  socket
    .on("error", () => undefined) // The library closes the socket itself, and gives the reason.
    .on("close", () => clearInterval(pings));
}

function isLoopback(host: string): boolean {
  return host === "::1" || host.toLowerCase() === "localhost" || (isIP(host) === 4 && host.startsWith("127."));
}

function originOf(typed: string): string {
  const url = URL.canParse(typed) ? new URL(typed) : undefined;
  if (url?.host) return `${url.protocol}//${url.host}`.toLowerCase();
  throw usageError(`--origin ${typed} is not a valid origin. Write it like https://example.com.`);
}

function usageError(message: string): TillerError {
  return new TillerError("invalidParams", message);
}
