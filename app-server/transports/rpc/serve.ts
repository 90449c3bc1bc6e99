import { finished, PassThrough, type Readable, type Writable } from "node:stream";
import {
  createMessageConnection,
  Message,
  ErrorCodes,
  ResponseError,
  type Disposable,
  type ResponseMessage,
} from "vscode-jsonrpc/node";
import { rpcErrorOf } from "../../../shared/protocol/errors";
import { Peer, type Server } from "../../core/server";
import { serverLog } from "../../platform/server-log";
import { FrameReader } from "./frame-reader";

/** Resolves once the transport has taken the message. */
type Send = (json: string) => Promise<void>;

/** A sender waits for the transport only when more than this is unsent. */
const HIGH_WATER_CHARACTERS = 64 * 1024;
/** A client that keeps sending requests but has stopped reading is disconnected when this much is unsent. */
const MAX_UNSENT_CHARACTERS = 64 * 1024 * 1024;

/** Serves one client over a pair of streams. Resolves when the client has disconnected and its requests are answered. */
export function serveStreams(server: Server, input: Readable, output: Writable): Promise<void> {
  output.on("error", () => undefined); // Each write's callback gets the error too.
  const write = (text: string): Promise<void> =>
    new Promise((resolve, reject) => output.write(text, (error) => (error ? reject(error) : resolve())));
  function send(json: string): Promise<void> {
    batchWrites(output);
    return write(framed(json));
  }
  // An empty write to a socket fails if the client has closed it whole, and not only its own half.
  const hasLeft = (): Promise<boolean> =>
    write("").then(
      () => false,
      () => true,
    );
  return serve(server, input, send, hasLeft);
}

/** Serves one client over a transport that does its own framing, such as a WebSocket. */
export function serveMessages(
  server: Server,
  send: Send,
): { receive(json: string): void; end(): void; disconnected: Promise<void> } {
  const input = new PassThrough();
  return {
    receive(json) {
      input.write(framed(json));
    },
    end() {
      input.end();
    },
    disconnected: serve(server, input, send, async () => true),
  };
}

/** Buffers writes until the next tick, so that a burst of messages goes out in one system call. */
export function batchWrites(output: Writable): void {
  if (output.writableCorked) return;
  output.cork();
  process.nextTick(() => output.uncork());
}

function framed(json: string): string {
  return `Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`;
}

/** `hasLeft` is asked once the input has ended. */
async function serve(server: Server, input: Readable, send: Send, hasLeft: () => Promise<boolean>): Promise<void> {
  let disconnect: () => void;
  const disconnected = new Promise<void>((resolve) => (disconnect = resolve));
  // A script may pipe its requests in and close its end at once, so the connection stays open until all are answered.
  let unanswered = 0;
  let unsent = 0;
  let hasInputEnded = false;
  const disconnectIfDone = (): void => {
    if (hasInputEnded && unanswered <= 0) disconnect();
  };

  async function write(message: Message): Promise<void> {
    const json = JSON.stringify(message);
    if (unsent > MAX_UNSENT_CHARACTERS) {
      serverLog("Dropped a client that has stopped reading.");
      return disconnect();
    }
    unsent += json.length;
    const sent = send(json)
      .catch(disconnect)
      .then(() => {
        unsent -= json.length;
        if (Message.isResponse(message)) unanswered--;
        disconnectIfDone();
      });
    if (unsent > HIGH_WATER_CHARACTERS) await sent;
  }
  const reader = new FrameReader(input, {
    onRequest: () => unanswered++,
    refuse(id, error) {
      unanswered++;
      void write({ jsonrpc: "2.0", id, error: rpcErrorOf(error) } as ResponseMessage);
    },
  });
  const ignore = (): void => undefined;
  const noEvent = (): Disposable => ({ dispose: ignore });
  const connection = createMessageConnection(reader, {
    write,
    onError: noEvent,
    onClose: noEvent,
    end: ignore,
    dispose: ignore,
  });
  // A request to a client that has gone has no answer.
  let isDisconnected = false;
  const peer = new Peer(
    async (name, payload) => connection.sendNotification(name, payload),
    async (name, params) => {
      if (isDisconnected || hasInputEnded) return undefined;
      return connection.sendRequest(name, params).catch((error: unknown) => {
        // An editor need not offer every request, and one that it does not know counts as unanswered.
        const isUnknown = error instanceof ResponseError && error.code === ErrorCodes.MethodNotFound;
        if (!isDisconnected && !(isUnknown && name.startsWith("editor/"))) throw error;
      });
    },
  );

  connection.onRequest(async (method, params) => {
    try {
      return await server.request(method, params, peer);
    } catch (error) {
      const { code, message, data } = rpcErrorOf(error);
      throw new ResponseError(code, message, data);
    }
  });
  // An LSP client sends `exit` whenever its window reloads. That ends its connection, and nothing more.
  connection.onNotification("exit", () => disconnect());
  finished(input, { writable: false }, () => {
    hasInputEnded = true;
    disconnectIfDone();
    // A request that waits only for this client's sake, such as a connection test, ends when the client has gone.
    if (unanswered > 0) void hasLeft().then((isGone) => isGone && peer.close());
  });
  connection.listen();

  await disconnected;
  isDisconnected = true;
  peer.close();
  connection.dispose();
}
