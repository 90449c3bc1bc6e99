import { finished, type Readable, type Writable } from "node:stream";
import {
  createMessageConnection,
  Message,
  ResponseError,
  StreamMessageWriter,
  type ResponseMessage,
} from "vscode-jsonrpc/node";
import { rpcErrorOf } from "../../../shared/protocol/errors";
import { Peer, type Server } from "../../core/server";
import { FrameReader } from "./frame-reader";

/** Serves one client over a pair of streams. Resolves when it has left and had its answers. */
export async function serveConnection(server: Server, input: Readable, output: Writable): Promise<void> {
  let leave: () => void;
  const left = new Promise<void>((resolve) => (leave = resolve));
  // A script may pipe its requests in and close its end at once.
  let unanswered = 0;
  let hasInputEnded = false;
  const leaveIfDone = (): void => void (hasInputEnded && unanswered <= 0 && leave());

  const writer = new StreamMessageWriter(output);
  async function write(message: Message): Promise<void> {
    await writer.write(message).finally(() => {
      if (Message.isResponse(message)) unanswered--;
      leaveIfDone();
    });
  }
  const reader = new FrameReader(input, {
    onRequest: () => unanswered++,
    refuse(id, error) {
      unanswered++;
      write({ jsonrpc: "2.0", id, error: rpcErrorOf(error) } as ResponseMessage).catch(() => undefined);
    },
  });
  const { onError, onClose } = writer;
  const connection = createMessageConnection(reader, {
    write,
    onError,
    onClose,
    end: () => undefined,
    dispose: () => undefined,
  });
  const peer = new Peer(
    async (name, payload) => connection.sendNotification(name, payload),
    (name, params) => Promise.race([connection.sendRequest(name, params), left]),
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
  connection.onClose(() => leave());
  finished(input, { writable: false }, () => {
    hasInputEnded = true;
    leaveIfDone();
  });
  connection.listen();

  await left;
  peer.close();
  connection.dispose();
}
