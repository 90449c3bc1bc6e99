// Connects the command line and the extension to `tiller serve --ws`. Unlike the rest of `shared`, it needs Node.

import { createMessageConnection, type Message, type MessageReader, type MessageWriter } from "vscode-jsonrpc/node";
import { WebSocket } from "ws";
import { messageOf, TillerError } from "../protocol/errors";
import { PROTOCOL_VERSION } from "../protocol/server";
import { Client } from "./client";
import { ReconnectingConnection, type ReconnectOptions, type SocketConnection } from "./reconnect";

const HANDSHAKE_MS = 15_000;
/** The server pings every 30 seconds. */
const IDLE_TIMEOUT_MS = 75_000;

/** A client of `tiller serve --ws`. It dials again when the connection breaks. Closing it leaves the server running. */
export async function connectToWebSocket(
  address: string,
  token: string,
  onChange?: ReconnectOptions["onChange"],
): Promise<{ client: Client; lost: Promise<never>; close(): Promise<void> }> {
  const url = safeUrl(address);
  const connection = await ReconnectingConnection.open({ dial: () => dial(url, token), onChange });
  return { client: new Client(connection), lost: connection.lost, close: async () => connection.close() };
}

/** Refuses an address to which a token must not be sent. */
export function safeUrl(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !["ws:", "wss:"].includes(url.protocol))
    throw new TillerError(
      "invalidParams",
      `"${address}" is not a valid server address. Write it like wss://tiller.example.com.`,
    );
  if (url.protocol === "wss:" || /^(localhost|\[::1\]|127(\.\d+){3})$/.test(url.hostname)) return url;
  throw new TillerError(
    "invalidParams",
    `${url.origin} would get the token and the project unencrypted. Use wss://; only loopback can do without.`,
  );
}

/** Opens one socket, and checks that the server accepts the token and speaks this version of the protocol. */
export async function dial(url: URL, token: string): Promise<SocketConnection> {
  const opened = await openSocket(url, token);
  const { protocolVersion } = await new Client(opened.connection).request("initialize", {}).catch((error: unknown) => {
    opened.close();
    throw new TillerError("unavailable", `${url.origin} does not answer as a Tiller server (${messageOf(error)}).`);
  });
  if (protocolVersion === PROTOCOL_VERSION) return opened;
  opened.close();
  const versions = `version ${protocolVersion} of the protocol, and this Tiller version ${PROTOCOL_VERSION}`;
  throw new TillerError("unavailable", `${url.origin} speaks ${versions}. Upgrade the older one.`);
}

async function openSocket(url: URL, token: string): Promise<SocketConnection> {
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${token}` }, handshakeTimeout: HANDSHAKE_MS });
  // After the handshake an error needs no handling, because the socket also closes.
  await new Promise((resolve, reject) => socket.once("open", resolve).on("error", reject)).catch((error: unknown) => {
    throw /response: 40[13]/.test(messageOf(error))
      ? new TillerError("forbidden", `${url.origin} has refused the token. It may be wrong or revoked.`)
      : new TillerError("unavailable", `${url.origin} cannot be reached (${messageOf(error)}).`);
  });
  const connection = createMessageConnection(...framesOf(socket));
  const idleTimer = setTimeout(() => socket.terminate(), IDLE_TIMEOUT_MS);
  socket.on("ping", () => idleTimer.refresh()).on("message", () => idleTimer.refresh());
  const closed = new Promise<void>((resolve) => socket.once("close", () => resolve()));
  void closed.then(() => {
    clearTimeout(idleTimer);
    // Disposing of the connection rejects its pending requests.
    connection.dispose();
  });
  connection.listen();
  return { connection, closed, close: () => socket.terminate() };
}

/** Adapts the socket to `vscode-jsonrpc`, with one message in each WebSocket frame. */
function framesOf(socket: WebSocket): [MessageReader, MessageWriter] {
  const nothing = { dispose: (): void => undefined };
  const quiet = { ...nothing, onError: () => nothing, onClose: () => nothing };
  const reader: MessageReader = {
    ...quiet,
    onPartialMessage: () => nothing,
    listen(receive) {
      socket.on("message", (data) => {
        try {
          receive(JSON.parse((data as Buffer).toString()) as Message);
        } catch {
          socket.terminate();
        }
      });
      return nothing;
    },
  };
  return [reader, { ...quiet, end: () => undefined, write: async (message) => socket.send(JSON.stringify(message)) }];
}
