import type { Readable } from "node:stream";
import { AbstractMessageReader, Message, type DataCallback, type Disposable } from "vscode-jsonrpc/node";
import { TillerError } from "../../../shared/protocol/errors";

/** This is also the limit of the official ACP SDK. */
const MAX_LINE_BYTES = 32 * 1024 * 1024;
const NEWLINE = 0x0a;

/** The reader adds this notification when the input ends, so that the messages before it are handled first. */
export const END_OF_INPUT = "$/endOfInput";

/** Reads one JSON-RPC message from each line. An invalid line is refused, and reading continues. */
export class LineReader extends AbstractMessageReader {
  private pieces: Buffer[] = [];
  private length = 0;

  constructor(
    private readonly input: Readable,
    private readonly refuse: (error: TillerError) => void,
  ) {
    super();
  }

  listen(callback: DataCallback): Disposable {
    const onData = (chunk: Buffer): void => {
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        this.append(chunk.subarray(start, end));
        this.endLine(callback);
        start = end + 1;
      }
      this.append(chunk.subarray(start));
    };
    const onEnd = (): void => {
      this.endLine(callback);
      callback({ jsonrpc: "2.0", method: END_OF_INPUT } as Message);
    };
    this.input.on("data", onData).on("end", onEnd).on("error", onEnd);
    return {
      dispose: () => {
        this.input.off("data", onData);
      },
    };
  }

  private append(piece: Buffer): void {
    this.length += piece.length;
    if (this.length <= MAX_LINE_BYTES) this.pieces.push(piece);
  }

  private endLine(callback: DataCallback): void {
    const { pieces, length } = this;
    this.pieces = [];
    this.length = 0;
    if (length > MAX_LINE_BYTES) {
      const reason = `The message has ${length} bytes, and the limit is 32 MiB. Send less at once.`;
      return this.refuse(new TillerError("tooLarge", reason));
    }
    const line = Buffer.concat(pieces).toString().trim();
    if (!line) return;
    let message: Message;
    try {
      message = JSON.parse(line) as Message;
    } catch {
      return this.refuse(new TillerError("parseError", "The line is not valid JSON. Send one message on each line."));
    }
    if (Message.isRequest(message) || Message.isNotification(message) || Message.isResponse(message)) callback(message);
    else this.refuse(new TillerError("invalidRequest", 'Send one JSON-RPC 2.0 object with a "method", not a batch.'));
  }
}
