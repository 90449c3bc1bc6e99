import { finished, PassThrough, type Readable, type Writable } from "node:stream";
import {
  createMessageConnection,
  Message,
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

/** Up to here a sender does not wait for the transport. */
const UNHURRIED_CHARACTERS = 64 * 1024;
/** A client that goes on asking and has stopped reading is dropped here. */
const MAX_UNSENT_CHARACTERS = 64 * 1024 * 1024;

/** Serves one client over a pair of streams. Resolves when it has left and had its answers. */
export function serveStreams(server: Server, input: Readable, output: Writable): Promise<void> {
  output.on("error", () => undefined); // Each write hears of it.
  return serve(server, input, (json) => {
    gatherWrites(output);
    return new Promise((resolve, reject) => output.write(framed(json), (error) => (error ? reject(error) : resolve())));
  });
}

/** The same over a transport that has frames of its own. */
export function serveMessages(
  server: Server,
  send: Send,
): { receive(json: string): void; end(): void; left: Promise<void> } {
  const input = new PassThrough();
  return {
    receive: (json) => void input.write(framed(json)),
    end: () => void input.end(),
    left: serve(server, input, send),
  };
}

/** A burst of messages goes out in one system call. */
export function gatherWrites(output: Writable): void {
  if (output.writableCorked) return;
  output.cork();
  process.nextTick(() => output.uncork());
}

function framed(json: string): string {
  return `Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`;
}

async function serve(server: Server, input: Readable, send: Send): Promise<void> {
  let leave: () => void;
  const left = new Promise<void>((resolve) => (leave = resolve));
  // A script may pipe its requests in and close its end at once.
  let unanswered = 0;
  let unsent = 0;
  let hasInputEnded = false;
  const leaveIfDone = (): void => void (hasInputEnded && unanswered <= 0 && leave());

  async function write(message: Message): Promise<void> {
    const json = JSON.stringify(message);
    if (unsent > MAX_UNSENT_CHARACTERS) {
      serverLog("Dropped a client that has stopped reading.");
      return leave();
    }
    unsent += json.length;
    const sent = send(json)
      .catch(leave)
      .then(() => {
        unsent -= json.length;
        if (Message.isResponse(message)) unanswered--;
        leaveIfDone();
      });
    if (unsent > UNHURRIED_CHARACTERS) await sent;
  }
  const reader = new FrameReader(input, {
    onRequest: () => unanswered++,
    refuse(id, error) {
      unanswered++;
      void write({ jsonrpc: "2.0", id, error: rpcErrorOf(error) } as ResponseMessage);
    },
  });
  const idle = (): void => undefined;
  const never = (): Disposable => ({ dispose: idle });
  const connection = createMessageConnection(reader, {
    write,
    onError: never,
    onClose: never,
    end: idle,
    dispose: idle,
  });
  // A request to a client that has gone has no answer.
  let hasLeft = false;
  const peer = new Peer(
    async (name, payload) => connection.sendNotification(name, payload),
    async (name, params) =>
      hasLeft || hasInputEnded
        ? undefined
        : connection.sendRequest(name, params).catch((error: unknown) => {
            if (!hasLeft) throw error;
          }),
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
  connection.onNotification("exit", () => leave());
  finished(input, { writable: false }, () => {
    hasInputEnded = true;
    leaveIfDone();
  });
  connection.listen();

  await left;
  hasLeft = true;
  peer.close();
  connection.dispose();
}
