import { createHash, hash } from "node:crypto";
import { createReadStream, type PathLike } from "node:fs";

/** The first hex digits of a SHA-256 hash. Stored ids and file names are made of these, so the result must never change. */
export function shortHash(data: string | Uint8Array, digits: number): string {
  return hash("sha256", data).slice(0, digits);
}

/** A file's SHA-256 hash in hex, without holding the file in memory. */
export async function hashOfFile(path: PathLike): Promise<string> {
  const state = createHash("sha256");
  for await (const chunk of createReadStream(path)) state.update(chunk as Buffer);
  return state.digest("hex");
}
