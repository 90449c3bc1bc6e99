import { hash } from "node:crypto";
import type { Environment } from "./environment";

const decoder = new TextDecoder();

/** UTF-8, without its byte order mark. */
export function textOf(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

/** One character for each byte, so that text of any encoding can be cut and joined without changing it. */
export function byteString(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
}

export function bytesOf(byteString: string): Uint8Array {
  return Buffer.from(byteString, "latin1");
}

export function versionOf(bytes: Uint8Array): string {
  return hash("sha256", bytes, "base64url").slice(0, 22);
}

/** Uses git's test, which is a NUL near the start. */
export function isBinary(bytes: Uint8Array): boolean {
  return bytes.subarray(0, 8000).includes(0);
}

/** Stands for the bytes of a file that is too large to hold. Its NUL makes it binary, so that it is never merged. */
export function largeFileDescription(size: number, sha256: string): Uint8Array {
  return Buffer.from(`\0${size} bytes with the SHA-256 ${sha256}`);
}

export function isLargeFileDescription(bytes: Uint8Array): boolean {
  return bytes[0] === 0 && /^\d+ bytes with the SHA-256 \w{64}$/.test(byteString(bytes.subarray(1, 200)));
}

/** Each line keeps its own ending. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Reads a file that people write, through any links. Null if there is none. */
export async function readText(
  environment: Environment,
  args: { from: string; path: string; maxBytes: number },
): Promise<{ path: string; text: string; version: string } | null> {
  const { path, kind } = await environment.resolve(args);
  const file = kind === "file" ? await environment.readFile({ path, maxBytes: args.maxBytes }) : null;
  return file && { path, text: textOf(file.bytes), version: file.version };
}
