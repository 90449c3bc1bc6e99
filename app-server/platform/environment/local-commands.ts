import { spawn } from "node:child_process";
import { once } from "node:events";
import type { CallControl, CommandResult, Environment } from "./environment";
import { findBash, killTree, spawnOptions } from "./shell";

/** Nobody is there to page, edit or type a password. */
const UNATTENDED = { PAGER: "cat", GIT_PAGER: "cat", GIT_EDITOR: "true", GIT_TERMINAL_PROMPT: "0", NO_COLOR: "1" };

/** How long the pipes may stay open after the shell is gone: a process that left its group can hold them for ever. */
const PIPE_GRACE_MS = 200;

export async function runCommand(
  { command, cwd, timeoutMs, maxCharacters }: Parameters<Environment["runCommand"]>[0],
  variables: NodeJS.ProcessEnv,
  { signal, onOutput }: CallControl = {},
): Promise<CommandResult> {
  if (signal?.aborted) return { ending: { kind: "aborted" }, output: "" };
  const child = spawn(findBash(variables), ["-c", command], {
    ...spawnOptions,
    cwd,
    env: { ...variables, ...UNATTENDED },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = new HeadAndTail(maxCharacters);
  const pipes = [child.stdout, child.stderr];
  for (const pipe of pipes) {
    pipe.setEncoding("utf8").on("data", (text: string) => {
      output.add(text);
      onOutput?.(text);
    });
  }

  let stoppedBy: "timeout" | "aborted" | undefined;
  const stop = (reason: "timeout" | "aborted"): void => {
    stoppedBy ??= reason;
    killTree(child);
  };
  const abort = (): void => stop("aborted");
  let timer = setTimeout(stop, timeoutMs, "timeout");
  signal?.addEventListener("abort", abort);
  child.once("exit", () => {
    clearTimeout(timer);
    killTree(child);
    timer = setTimeout(() => pipes.forEach((pipe) => pipe.destroy()), PIPE_GRACE_MS);
  });

  try {
    const [code, killedBy] = (await once(child, "close")) as [number | null, string];
    const ending = code === null ? ({ kind: "signal", signal: killedBy } as const) : ({ kind: "exit", code } as const);
    return { ending: stoppedBy ? { kind: stoppedBy } : ending, output: output.toString() };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

/** Keeps the start and the end of a text of any length. */
class HeadAndTail {
  private head = "";
  private tail = "";
  private length = 0;

  constructor(private readonly limit: number) {}

  add(text: string): void {
    const room = Math.floor(this.limit / 3) - this.head.length;
    this.length += text.length;
    this.head += text.slice(0, room);
    this.tail = (this.tail + text.slice(room)).slice(this.head.length - this.limit);
  }

  toString(): string {
    const omitted = this.length - this.head.length - this.tail.length;
    return omitted ? `${this.head}\n[… ${omitted} characters left out …]\n${this.tail}` : this.head + this.tail;
  }
}
