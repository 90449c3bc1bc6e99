import { execFile, spawn, type ChildProcess } from "node:child_process";
import { constants, openSync, readlinkSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { removeFile } from "../../remove";
import { findBash, spawnOptions } from "../shell";
import type { Channel, PoolHost } from "../shell-pool";
import { namesIn, textAt } from "./files";
import { ISOLATION } from "./mounts";

/** Where the server's folder for this sandbox appears inside it, read-only. */
export const SHARED_FOLDER = "/run/tiller";
export const IPC_FD = 3;
const ARGUMENTS_FD = 4;
const INFO_FD = 5;
const CHANNELS_AT_A_TIME = 32;
const MAX_ERROR_CHARACTERS = 2000;
/** In its own namespace, bubblewrap's init has the first number and the pool's shell the second. */
const INIT_PID = "1";
const SHELL_PID = "2";
/** Whatever started the server may have left it open files, which would reach past every mount. */
const CLOSE_INHERITED = `for fd in /proc/self/fd/*; do fd=\${fd##*/}; ((fd > ${IPC_FD})) && exec {fd}>&-; done\n`;

/**
 * A shell inside bubblewrap. A process cannot be handed new pipes once it runs, so its channels are named pipes, in a
 * folder that only the server can change.
 */
export class BubblewrapHost implements PoolHost {
  readonly shell: ChildProcess;
  readonly hasChannels = true;
  /** The server's number for the sandbox's init. It is known once `started` has resolved. */
  pid = 0;
  readonly started: Promise<void>;
  readonly exited: Promise<void>;
  /** What bubblewrap has complained of. */
  errors = "";
  private namespace = "";
  private madeChannels = 0;
  private usedChannels = 0;
  private making: Promise<void> | undefined;

  constructor(
    mountArguments: string[],
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    // The arguments go through a pipe: there may be many, and `pkill -f` inside would match their paths.
    this.shell = spawn("bwrap", ["--args", String(ARGUMENTS_FD), findBash(env), "--norc"], {
      ...spawnOptions,
      cwd: "/",
      env,
      stdio: ["pipe", "pipe", "pipe", "ipc", "pipe", "pipe"],
    });
    const args = [
      ...ISOLATION,
      ...mountArguments,
      ...["--ro-bind", folder, SHARED_FOLDER, "--chdir", "/", "--info-fd", String(INFO_FD)],
      ...["--unsetenv", "NODE_CHANNEL_FD", "--unsetenv", "NODE_CHANNEL_SERIALIZATION_MODE"],
    ];
    this.shell.stdin?.on("error", () => undefined).write(CLOSE_INHERITED);
    const pipes: unknown[] = this.shell.stdio;
    (pipes[ARGUMENTS_FD] as Writable).on("error", () => undefined).end(args.map((arg) => `${arg}\0`).join(""));
    this.shell.stderr?.setEncoding("utf8").on("data", (more: string) => {
      this.errors = (this.errors + more).slice(0, MAX_ERROR_CHARACTERS);
    });
    this.exited = new Promise((resolve) => {
      this.shell.once("close", () => resolve());
      this.shell.on("error", (error) => {
        this.errors ||= error.message;
        if (this.shell.pid === undefined) resolve();
      });
    });
    this.started = text(pipes[INFO_FD] as Readable).then((info) => {
      if (!info) throw new Error("bubblewrap ended at once");
      this.pid = (JSON.parse(info) as { "child-pid": number })["child-pid"];
      this.namespace = readlinkSync(`/proc/${this.pid}/ns/pid`);
    });
  }

  /** Must be awaited before each command. It makes enough channels for all that can start in the meantime. */
  async makeChannels(wanted: number): Promise<void> {
    while (this.madeChannels - this.usedChannels < wanted) {
      this.making ??= this.makeMoreChannels().finally(() => (this.making = undefined));
      await this.making;
    }
  }

  openChannel({ keepsIpc = false } = {}): Channel {
    const [input, output] = namesOf(this.usedChannels++);
    const open = (name: string, flags: number): number =>
      openSync(join(this.folder, name), flags | constants.O_NONBLOCK);
    // Opening a named pipe only for writing fails until it has a reader.
    const writer = new Socket({ fd: open(input, constants.O_RDWR), readable: false }).on("error", () => undefined);
    const reader = new Socket({ fd: open(output, constants.O_RDONLY), writable: false }).on("error", () => undefined);
    return {
      redirections: `<${SHARED_FOLDER}/${input} 2>${SHARED_FOLDER}/${output} ${keepsIpc ? "" : `${IPC_FD}>&-`}`,
      letGo: "",
      output: reader,
      input: writer,
      send: (message) => void writer.write(message, () => writer.destroy()),
      close: () => {
        writer.destroy();
        reader.destroy();
        for (const name of [input, output]) removeFile(join(this.folder, name));
      },
    };
  }

  closeUnusedChannels(): void {
    // They are not open yet, and go with the folder.
  }

  /** The number comes from inside, so it only chooses among the processes that the kernel says are in the sandbox. */
  pidOf(reported: number): number | undefined {
    const newestFirst = namesIn("/proc").map(Number).filter(Boolean).reverse();
    return newestFirst.find(
      (pid) =>
        this.holds(pid) && /^NSpid:.*\t(\d+)$/m.exec(textAt(`/proc/${pid}/status`) ?? "")?.[1] === String(reported),
    );
  }

  /** Whether a process has outlived the command that started it, as a daemon does. The sandbox's init adopts those. */
  hasOrphans(): boolean {
    const processes = `/proc/${this.pid}/root/proc`;
    return namesIn(processes).some((name) => {
      if (!/^\d/.test(name) || name === SHELL_PID) return false;
      const [, state, parent] = /.*\) (\S) (\d+)/s.exec(textAt(`${processes}/${name}/stat`) ?? "") ?? [];
      return parent === INIT_PID && state !== "Z";
    });
  }

  /** The kernel ends every process in the sandbox with its init. */
  kill(): void {
    try {
      if (this.holds(this.pid)) process.kill(this.pid, "SIGKILL");
    } catch {
      // It has just ended.
    }
    this.shell.kill("SIGKILL");
  }

  private holds(pid: number): boolean {
    try {
      return readlinkSync(`/proc/${pid}/ns/pid`) === this.namespace;
    } catch {
      // It has ended, or is another user's.
      return false;
    }
  }

  private async makeMoreChannels(): Promise<void> {
    const names = Array.from({ length: CHANNELS_AT_A_TIME }, (_, index) => namesOf(this.madeChannels + index));
    const env = { PATH: `/usr/bin:/bin:${this.env.PATH}` };
    await promisify(execFile)("mkfifo", names.flat(), { cwd: this.folder, env });
    this.madeChannels += CHANNELS_AT_A_TIME;
  }
}

function namesOf(channel: number): [string, string] {
  return [`${channel}.in`, `${channel}.out`];
}
