import type { Readable } from "node:stream";
import { AbstractMessageReader, Message, type DataCallback, type Disposable } from "vscode-jsonrpc/node";
import { TillerError } from "../../../shared/protocol/errors";
import { MAX_FRAME_BYTES } from "../../../shared/protocol/spec";

export interface FrameHooks {
  onRequest(): void;
  refuse(id: number | string | null, error: TillerError): void;
}

const HEADER = /content-length: *(\d+) *\r?\n(?:[\w-]+:[^\n]*\n)*\r?\n/i;
const MAX_HEADER_BYTES = 1024;
const FRAMING = 'Send "Content-Length: N", an empty line, and then N bytes of JSON.';

/**
 * Reads Content-Length frames. The library's own reader takes a frame of any size into memory, and never
 * recovers from a bad header; this one refuses the frame and reads on.
 */
export class FrameReader extends AbstractMessageReader {
  private unread: Buffer = Buffer.alloc(0);
  private body: { length: number; missing: number; chunks: Buffer[] } | undefined;
  /** True from a bad header until the next good one, so that the client gets only one error for it. */
  private isOutOfSync = false;

  constructor(
    private readonly input: Readable,
    private readonly hooks: FrameHooks,
  ) {
    super();
  }

  listen(callback: DataCallback): Disposable {
    const onData = (chunk: Buffer): void => {
      this.unread = this.unread.length ? Buffer.concat([this.unread, chunk]) : chunk;
      let hasMore = true;
      while (hasMore) hasMore = this.body ? this.readBody(this.body, callback) : this.readHeader();
    };
    this.input.on("data", onData).on("error", (error) => this.fireError(error));
    return {
      dispose: () => {
        this.input.off("data", onData);
      },
    };
  }

  /** Returns whether there may be more to read. */
  private readHeader(): boolean {
    const text = this.unread.toString("latin1", 0, 2 * MAX_HEADER_BYTES);
    const header = HEADER.exec(text);
    if (header) {
      if (!/^(\s|[\w-]+:[^\n]*\n)*$/.test(text.slice(0, header.index))) this.loseSync();
      const length = Number(header[1]);
      this.body = { length, missing: length, chunks: [] };
      this.isOutOfSync = false;
      this.unread = this.unread.subarray(header.index + header[0].length);
      return true;
    }
    // A complete line that is not a header, or headers that end without a Content-Length, cannot become a valid frame.
    const hasWholeLine = /^(?![\w-]+:).*\S.*\r?\n|\S\r?\n\r?\n/m.test(text);
    if (hasWholeLine || text.length > MAX_HEADER_BYTES) this.loseSync();
    if (text.length < 2 * MAX_HEADER_BYTES) return false;
    this.unread = this.unread.subarray(MAX_HEADER_BYTES);
    return true;
  }

  private readBody(body: NonNullable<FrameReader["body"]>, callback: DataCallback): boolean {
    const chunk = this.unread.subarray(0, body.missing);
    this.unread = this.unread.subarray(chunk.length);
    const isTooLarge = body.length > MAX_FRAME_BYTES;
    if (!isTooLarge) body.chunks.push(chunk);
    else if (chunk.length && body.missing === body.length) {
      const reason = `The message has ${body.length} bytes, and the limit is ${MAX_FRAME_BYTES} (8 MiB). Send less at once.`;
      this.hooks.refuse(leadingId(chunk), new TillerError("tooLarge", reason));
    }
    body.missing -= chunk.length;
    if (body.missing) return false;
    this.body = undefined;
    if (!isTooLarge) this.deliver(Buffer.concat(body.chunks), callback);
    return true;
  }

  private deliver(bytes: Buffer, callback: DataCallback): void {
    let message: Message | undefined;
    try {
      message = JSON.parse(bytes.toString()) as Message;
    } catch {
      return this.hooks.refuse(
        leadingId(bytes),
        new TillerError("parseError", `The message is not valid JSON. ${FRAMING}`),
      );
    }
    const { id } = Object(message) as { id?: unknown };
    if (Message.isRequest(message)) this.hooks.onRequest();
    if (Message.isRequest(message) || Message.isNotification(message) || Message.isResponse(message))
      return callback(message);
    const reason = 'Send one JSON-RPC 2.0 object with a "method", not a batch.';
    this.hooks.refuse(
      typeof id === "number" || typeof id === "string" ? id : null,
      new TillerError("invalidRequest", reason),
    );
  }

  private loseSync(): void {
    if (!this.isOutOfSync)
      this.hooks.refuse(null, new TillerError("parseError", `The input has no frame header. ${FRAMING}`));
    this.isOutOfSync = true;
  }
}

/** Clients write the id before the parameters, so a request that cannot be read can still be answered under its id. */
function leadingId(bytes: Buffer): number | string | null {
  const [, number, text] =
    /^\s*\{[^{[]*?"id"\s*:\s*(?:(\d+)\s*[,}]|"([^"\\]*)")/.exec(bytes.toString("utf8", 0, 256)) ?? [];
  return number ? Number(number) : (text ?? null);
}
