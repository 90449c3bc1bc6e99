import { ndJsonStream, type Stream } from "@agentclientprotocol/sdk";
import { Readable } from "node:stream";

/** The SDK reads and checks the lines. What it writes goes straight out. */
export function stdioStream(): Stream {
  process.stdout.on("error", () => undefined); // The write that failed reports it.
  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>;
  const { readable } = ndJsonStream(
    toStdout((bytes: Uint8Array) => bytes),
    input,
  );
  return { readable, writable: toStdout((message) => `${JSON.stringify(message)}\n`) };
}

/** The SDK takes a writer for each message, and releasing a real one builds an error with its stack. */
function toStdout<T>(encode: (chunk: T) => string | Uint8Array): WritableStream<T> {
  const write = (chunk: T): Promise<void> =>
    new Promise((resolve, reject) =>
      process.stdout.write(encode(chunk), (error) => (error ? reject(error) : resolve())),
    );
  return { getWriter: () => ({ write, releaseLock: () => undefined }) } as unknown as WritableStream<T>;
}
