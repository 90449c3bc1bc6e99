// Reads from /proc which TCP ports are listened on, on Linux.

import { readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { namesIn, textAt } from "../files";

export interface Listener {
  /** The loopback address at which it answers. */
  address: string;
  port: number;
  inode: string;
}

const LISTENING = /^ *\d+: (\w+):(\w+) \S+ 0A(?: +\S+){5} +(\d+)/gm;
/** The kernel writes each word of an address with its bytes reversed. */
const LOOPBACK_ADDRESSES = new Map([
  ["00000000", "127.0.0.1"],
  ["0100007F", "127.0.0.1"],
  ["0000000000000000FFFF00000100007F", "127.0.0.1"],
  ["00000000000000000000000000000000", "::1"],
  ["00000000000000000000000001000000", "::1"],
]);
const KEPT_MS = 2000;
const TILLER_PROGRAM = /(^|\/)tiller(\.cjs)?$/;

/** The sockets that the loopback reaches in the network of the process `pid`. */
export async function listenersOf(pid: number | "self"): Promise<Listener[]> {
  // The process may have ended, and a kernel may have no IPv6.
  const tables = ["tcp", "tcp6"].map((name) => readFile(`/proc/${pid}/net/${name}`, "latin1").catch(() => ""));
  const rows = [...(await Promise.all(tables)).join("").matchAll(LISTENING)];
  return rows.flatMap(([, written = "", port = "", inode = ""]) => {
    const address = LOOPBACK_ADDRESSES.get(written);
    return address ? { address, port: parseInt(port, 16), inode } : [];
  });
}

/**
 * For callers that look before every command. To list sockets the kernel walks a large table, which takes longer than
 * all the rest of a step. So the list is kept while their number stays the same, but not for long, because one socket
 * may have taken another's place.
 */
export class RecentListeners {
  private last: { count: string; at: number; listeners: Promise<Listener[]> } | undefined;

  constructor(private readonly pid: number | "self") {}

  get(): Promise<Listener[]> {
    const counts = ["sockstat", "sockstat6"].map((name) => textAt(`/proc/${this.pid}/net/${name}`) ?? "");
    const count = String(counts.join("").match(/TCP6?: inuse \d+/g));
    if (this.last?.count !== count || Date.now() - this.last.at > KEPT_MS)
      this.last = { count, at: Date.now(), listeners: listenersOf(this.pid) };
    return this.last.listeners;
  }
}

/** The ports among `listeners` that belong to this process or to another of Tiller's. */
export function tillersPorts(listeners: Listener[]): Set<number> {
  const isTiller = (pid: string): boolean =>
    (textAt(`/proc/${pid}/cmdline`) ?? "").split("\0", 4).some((word) => TILLER_PROGRAM.test(word));
  const pids = ["self", ...namesIn("/proc").filter((name) => /^\d+$/.test(name) && isTiller(name))];
  const open = openFilesOf(pids);
  return new Set(listeners.filter(({ inode }) => open.has(`socket:[${inode}]`)).map(({ port }) => port));
}

/** What these processes have open. A socket is named as `socket:[INODE]`. */
export function openFilesOf(pids: string[]): Set<string | undefined> {
  return new Set(pids.flatMap((pid) => namesIn(`/proc/${pid}/fd`).map((fd) => linkAt(`/proc/${pid}/fd/${fd}`))));
}

function linkAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    // The file has been closed meanwhile.
    return undefined;
  }
}
