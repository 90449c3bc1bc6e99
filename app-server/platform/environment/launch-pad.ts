import { spawn, type ChildProcess } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { Ending } from "./environment";
import type { Launch, Launched } from "./launch";
import { findBash, quoted, spawnOptions } from "./shell";

/** Each command gets a pipe that no other has had, so a process that lingers cannot write into a later one's output. */
const PIPES = Array.from({ length: 32 }, (_, index) => index + 3);
const CLOSE_PIPES = PIPES.map((pipe) => `${pipe}>&-`).join(" ");

/**
 * The pad's input closes when the server dies, however it dies, and the trap then ends every command.
 * `launch` reports from outside the command's group, so it outlives whatever the command does to that.
 */
const SET_UP = `
set -m
groups=()
trap 'kill -KILL -- "\${groups[@]}"' EXIT
launch() {
  set -m
  (cd -- "$2" && exec "$BASH" -c "$3" bash) </dev/null >&"$1" 2>&1 ${CLOSE_PIPES} &
  exec ${CLOSE_PIPES}
  echo "$1 started $!"
  wait $!
  echo "$1 exited $?"
}
`;

interface Listener {
  started: (pid: number) => void;
  exited: (ending: Ending) => void;
  failed: (error: Error) => void;
}

/**
 * A small shell that starts commands for the server. On Linux, Node starts a process by copying its own memory map,
 * which takes longer than all the rest of a step; a shell's is a hundredth of the size.
 */
export class LaunchPad {
  private readonly shell: ChildProcess;
  private readonly unused = [...PIPES];
  private readonly listeners = new Map<number, Listener>();
  private inUse = 0;

  constructor(readonly env: NodeJS.ProcessEnv) {
    const stdio = ["pipe", "pipe", "ignore", ...PIPES.map(() => "pipe" as const)] as const;
    this.shell = spawn(findBash(env), ["--norc"], { ...spawnOptions, cwd: "/", env, stdio: [...stdio] });
    this.shell.on("error", () => this.fail()).on("exit", () => this.unused.splice(0));
    this.shell.stdin?.on("error", () => undefined).write(SET_UP);
    createInterface(this.shell.stdout as Readable)
      .on("line", (line) => this.hear(line))
      .on("close", () => this.fail());
  }

  get isSpent(): boolean {
    return this.unused.length === 0;
  }

  async launch({ command, cwd }: Launch): Promise<Launched> {
    const pipe = this.unused.shift() as number;
    this.inUse++;
    let exited: Listener["exited"];
    const ending = new Promise<Ending>((resolve) => (exited = resolve));
    const pid = await new Promise<number>((started, failed) => {
      this.listeners.set(pipe, { started, exited, failed });
      this.write(`launch ${pipe} ${quoted(cwd)} ${quoted(command)} & exec ${pipe}>&-`);
    });
    this.write(`groups[${pid}]=-${pid}`);

    const release = (): void => {
      this.write(`unset 'groups[${pid}]'`);
      if (--this.inUse === 0 && this.isSpent) this.retire();
    };
    return { pid, output: [this.shell.stdio[pipe] as Readable], exited: ending, release };
  }

  /** Takes no more commands, and leaves after its last. */
  retire(): void {
    for (const pipe of this.unused.splice(0)) this.shell.stdio[pipe]?.destroy();
    if (!this.inUse) this.shell.stdin?.end();
  }

  private write(line: string): void {
    this.shell.stdin?.write(`${line}\n`);
  }

  private hear(line: string): void {
    const [pipe, news, value] = line.split(" ");
    const listener = this.listeners.get(Number(pipe));
    if (news === "started") return listener?.started(Number(value));
    this.listeners.delete(Number(pipe));
    listener?.exited({ kind: "exit", code: Number(value) });
  }

  private fail(): void {
    this.unused.splice(0);
    for (const { failed, exited } of this.listeners.values()) {
      failed(new Error("The shell that starts commands has ended. Try again."));
      exited({ kind: "signal", signal: "a signal" });
    }
  }
}
