import { spawn, type ChildProcess } from "node:child_process";
import { createInterface } from "node:readline";
import type { Duplex, Readable } from "node:stream";
import type { Ending } from "./environment";
import type { Launch, Launched } from "./launch";
import { findBash, quoted, spawnOptions } from "./shell";

/** Each command gets a pipe that no other has had, so a process that lingers cannot write into a later one's output. */
const PIPES = Array.from({ length: 32 }, (_, index) => index + 3);
const CLOSE_PIPES = PIPES.map((pipe) => `${pipe}>&-`).join(" ");

/**
 * The script of the pool's own shell. Its input closes when the server dies, however it dies, and the trap then ends
 * every command. `prepare` starts a fresh bash that waits for its command on its own pipe, and reports that bash's start
 * and exit from outside its process group.
 */
const SET_UP = `
set -m
groups=()
trap 'kill -KILL -- "\${groups[@]}"' EXIT
prepare() {
  set -m
  "$BASH" -c 'IFS= read -rd "" <&1 && eval "unset REPLY; $REPLY"' bash </dev/null >&"$1" 2>&1 ${CLOSE_PIPES} &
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

interface Prepared {
  pipe: number;
  pid: Promise<number>;
  exited: Promise<Ending>;
}

/**
 * A small shell that starts the commands' shells for the server, each while the model is still thinking. On Linux, Node
 * starts a process by copying its own memory map, which takes longer than all the rest of a step.
 */
export class ShellPool {
  private readonly shell: ChildProcess;
  private readonly unused = [...PIPES];
  /** By pipe, for each shell that has not exited. */
  private readonly listeners = new Map<number, Listener>();
  private next: Prepared | undefined;
  private inUse = 0;

  constructor(env: NodeJS.ProcessEnv) {
    const stdio = ["pipe", "pipe", "ignore", ...PIPES.map(() => "pipe" as const)] as const;
    this.shell = spawn(findBash(env), ["--norc"], { ...spawnOptions, cwd: "/", env, stdio: [...stdio] });
    this.shell.on("error", () => this.fail()).on("exit", () => this.retire());
    this.shell.stdin?.on("error", () => undefined).write(SET_UP);
    createInterface(this.shell.stdout as Readable)
      .on("line", (line) => this.onStatusLine(line))
      .on("close", () => this.fail());
  }

  get isExhausted(): boolean {
    return this.unused.length === 0;
  }

  async launch({ command, cwd }: Launch): Promise<Launched> {
    const { pipe, exited, ...starting } = this.next && this.listeners.has(this.next.pipe) ? this.next : this.prepare();
    this.next = undefined;
    this.inUse++;
    const pid = await starting.pid;
    const socket = this.shell.stdio[pipe] as Duplex;
    this.write(`groups[${pid}]=-${pid}`);
    // The `cd` shares a line with the command, so that the line numbers in the command's errors are right.
    socket.on("error", () => undefined).write(`cd -- ${quoted(cwd)} || exit; ${command}\0`);

    const release = (): void => {
      this.write(`unset 'groups[${pid}]'`);
      this.inUse--;
      if (this.isExhausted) this.retire();
      else if (this.unused.length > 1) this.next ??= this.prepare();
    };
    return { pid, output: [socket], exited, release };
  }

  /** Stops taking commands. The pool's shell exits after its last command. */
  retire(): void {
    const idle = [...this.unused.splice(0), ...(this.next ? [this.next.pipe] : [])];
    this.next = undefined;
    for (const pipe of idle) this.shell.stdio[pipe]?.destroy();
    if (!this.inUse) this.shell.stdin?.end();
  }

  private prepare(): Prepared {
    const pipe = this.unused.shift() as number;
    let onExit: Listener["exited"];
    const exited = new Promise<Ending>((resolve) => (onExit = resolve));
    const pid = new Promise<number>((started, failed) => this.listeners.set(pipe, { started, failed, exited: onExit }));
    pid.catch(() => undefined); // A prepared shell may never be used, and its failure must not go unhandled.
    this.write(`prepare ${pipe} & exec ${pipe}>&-`);
    return { pipe, pid, exited };
  }

  private write(line: string): void {
    this.shell.stdin?.write(`${line}\n`);
  }

  private onStatusLine(line: string): void {
    const [pipe, status, value] = line.split(" ");
    const listener = this.listeners.get(Number(pipe));
    if (status === "started") return listener?.started(Number(value));
    this.listeners.delete(Number(pipe));
    listener?.exited({ kind: "exit", code: Number(value) });
  }

  private fail(): void {
    this.retire();
    for (const { failed, exited } of this.listeners.values()) {
      failed(new Error("The shell that starts commands has ended. Try again."));
      exited({ kind: "signal", signal: "a signal" });
    }
  }
}
