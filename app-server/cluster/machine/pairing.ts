// What this machine stores about each server, in a folder under TILLER_HOME. The server can see only its subfolder
// `home`.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { TillerError } from "../../../shared/protocol/errors";
import { replaceOwnFile } from "../../platform/durable-file";
import { shortHash } from "../../platform/hash";
import { Policy } from "./access/policy";

const Pairing = z.object({ url: z.string(), name: z.string(), tenant: z.string(), token: z.string(), policy: Policy });
export type Pairing = z.infer<typeof Pairing>;

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Normalises a server's address, so that each server has one spelling. It has no trailing slash. */
export function serverUrl(typed: string): string {
  const url = URL.canParse(typed) ? new URL(typed.trim().replace(/^http/i, "ws")) : undefined;
  if (!url || !/^wss?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash)
    throw new TillerError("invalidParams", "Write the server's address like wss://tiller.example.com.");
  if (url.protocol === "ws:" && !LOOPBACK.test(url.hostname))
    throw new TillerError("invalidParams", `${url.host} needs wss://. Only loopback can do without TLS.`);
  return url.href.replace(/\/+$/, "");
}

export function serverFolder(tillerHome: string, url: string): string {
  const host = new URL(url).hostname.replace(/[^\w.-]/g, "");
  return join(tillerHome, "machines", `${host}-${shortHash(url, 12)}`);
}

export function serverFolders(tillerHome: string): string[] {
  const all = join(tillerHome, "machines");
  return existsSync(all) ? readdirSync(all).map((name) => join(all, name)) : [];
}

export function pairingFile(folder: string): string {
  return join(folder, "pairing.json");
}

export function readPairing(folder: string): Pairing | undefined {
  const file = pairingFile(folder);
  if (!existsSync(file)) return undefined;
  const text = readFileSync(file, "utf8").trim();
  try {
    return Pairing.parse(JSON.parse(text));
  } catch {
    // The parser's own message is not shown, because it may quote the token.
    throw new TillerError("invalidSettings", `${file} is damaged. Delete it, and pair this machine again.`);
  }
}

export function writePairing(folder: string, pairing: Pairing): void {
  replaceOwnFile(pairingFile(folder), `${JSON.stringify(pairing, null, 2)}\n`);
}
