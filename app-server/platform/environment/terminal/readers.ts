// Asks Linux whether the programs in a terminal's foreground are reading it.

import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from "node:fs";

type Call = "read" | "select" | "poll" | "ppoll" | "epoll";

/** The system calls in which a thread can wait for input, by their numbers. */
const CALLS_BY_ARCHITECTURE: Partial<Record<NodeJS.Architecture, Record<string, Call | undefined>>> = {
  x64: {
    0: "read",
    19: "read",
    275: "read",
    23: "select",
    270: "select",
    7: "poll",
    271: "ppoll",
    232: "epoll",
    281: "epoll",
    441: "epoll",
  },
  arm64: { 63: "read", 65: "read", 76: "read", 72: "select", 73: "ppoll", 22: "epoll", 441: "epoll" },
};
const CALLS = process.platform === "linux" ? CALLS_BY_ARCHITECTURE[process.arch] : undefined;
const MAX_FILES = 1024;
const POLL_ENTRY_BYTES = 8;
const READABLE = 1;

export interface Readers {
  /** A thread waits for the terminal `alone`, or `amongOthers`. The system hides the threads of a program such as sudo. */
  waits: "alone" | "amongOthers" | "no" | "unknown";
  /** A thread is computing. */
  isBusy: boolean;
  folder?: string;
}

/** `leader` is the first process of the terminal, and `device` the terminal's path. */
export function readersOf(leader: number, device: string): Readers {
  const foreground = CALLS && statusOf(String(leader))?.foreground;
  if (!foreground) return { waits: "unknown", isBusy: false };
  const members = readdirSync("/proc").filter((pid) => /^\d/.test(pid) && statusOf(pid)?.group === foreground);
  const threads = members.flatMap((pid) =>
    (attempt(() => readdirSync(`/proc/${pid}/task`)) ?? []).map((thread) => ({
      pid,
      state: attempt(() => stateOf(pid, thread, device)) ?? "unknown",
    })),
  );
  const reader = threads.find(({ state }) => state === "alone" || state === "amongOthers");
  const has = (wanted: string): boolean => threads.some(({ state }) => state === wanted);
  return {
    waits: (["alone", "amongOthers", "unknown"] as const).find(has) ?? "no",
    isBusy: has("running"),
    folder: reader && attempt(() => readlinkSync(`/proc/${reader.pid}/cwd`)),
  };
}

/** Undefined for a process that has ended. */
function statusOf(pid: string): { group: string; foreground: string } | undefined {
  const line = attempt(() => readFileSync(`/proc/${pid}/stat`, "latin1")) ?? "";
  const [state, , group = "", , , foreground = ""] = line.slice(line.lastIndexOf(")") + 2).split(" ");
  return line && state !== "Z" ? { group, foreground } : undefined;
}

function stateOf(pid: string, thread: string, device: string): Readers["waits"] | "running" {
  const [number = "", ...args] = readFileSync(`/proc/${pid}/task/${thread}/syscall`, "latin1").trim().split(" ");
  if (number === "running") return "running";
  const call = CALLS?.[number];
  if (!call) return "no";
  const isTerminal = (fd: number): boolean =>
    [device, "/dev/tty"].includes(attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? "");
  const files = awaitedFiles(pid, call, args.map(Number));
  if (!files.some(isTerminal)) return "no";
  return files.every(isTerminal) && !hasTimeLimit(call, args) ? "alone" : "amongOthers";
}

/** A wait with a time limit may be only a pause, as when an editor looks for typed keys on its way out. */
function hasTimeLimit(call: Call, args: string[]): boolean {
  if (call === "select") return args[4] !== "0x0";
  if (call === "ppoll") return args[2] !== "0x0";
  return call === "poll" ? !args[2]?.endsWith("ffffffff") : call === "epoll";
}

/** The descriptors that a call with these arguments waits to read from. */
function awaitedFiles(pid: string, call: Call, [first = 0, second = 0]: number[]): number[] {
  switch (call) {
    case "read":
      return [first];
    case "epoll": {
      const entries = readFileSync(`/proc/${pid}/fdinfo/${first}`, "latin1").matchAll(/^tfd: +(\d+) events: +(\w+)/gm);
      return [...entries].flatMap(([, fd, events = ""]) => (parseInt(events, 16) & READABLE ? Number(fd) : []));
    }
    case "select": {
      const count = second ? Math.min(first, MAX_FILES) : 0;
      const bits = memoryOf(pid, second, Math.ceil(count / 8));
      return [...Array(count).keys()].filter((fd) => bits.readUInt8(fd >> 3) & (1 << (fd & 7)));
    }
    case "poll":
    case "ppoll": {
      const count = Math.min(second, MAX_FILES);
      const entries = memoryOf(pid, first, count * POLL_ENTRY_BYTES);
      const offsets = [...Array(count).keys()].map((index) => index * POLL_ENTRY_BYTES);
      return offsets.filter((at) => entries.readUInt16LE(at + 4) & READABLE).map((at) => entries.readInt32LE(at));
    }
  }
}

function memoryOf(pid: string, address: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  const fd = openSync(`/proc/${pid}/mem`, "r");
  try {
    readSync(fd, bytes, 0, length, address);
    return bytes;
  } finally {
    closeSync(fd);
  }
}

/** A process may end at any moment, or belong to another user. */
function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
