import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { MAX_MACHINE_FRAME_BYTES } from "../../../shared/features/machines/protocol";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { textTail } from "../../../shared/util/truncate";
import type { Environment } from "../../platform/environment/environment";
import { Caller } from "../relay/caller";
import { remoteEnvironment } from "../relay/environment";
import { decode, encode, ToCaller } from "../relay/messages";
import { bubblewrapCall, type BubblewrapOptions } from "./bubblewrap";

const CLOSE_GRACE_MS = 2000;
const MAX_STDERR_CHARACTERS = 2000;

/**
 * Runs an environment in a child process inside bubblewrap, so that one sandbox confines files, git, search and commands.
 * Calls fail with `noSandbox` if that process cannot start, and with `unavailable` if it ends before it has answered.
 */
export function confinedEnvironment(options: BubblewrapOptions): Environment {
  let child: ConfinedProcess | undefined;
  let isClosed = false;
  return {
    ...remoteEnvironment(async (call) => {
      if (isClosed) throw new TillerError("closed", "The confined environment has been closed.");
      if (!child || child.hasEnded) child = new ConfinedProcess(options);
      return child.caller.call(call);
    }),
    async close() {
      isClosed = true;
      await child?.close();
    },
  };
}

class ConfinedProcess {
  readonly caller = new Caller("parent", (message) => void this.child.stdin.write(`${encode(message)}\n`));
  hasEnded = false;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly ended: Promise<void>;
  private hasStarted = false;
  private stderr = "";
  private partial = "";

  constructor(options: BubblewrapOptions) {
    this.child = start(options);
    this.child.stdin.on("error", () => undefined);
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => this.read(text));
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = textTail(this.stderr + text, MAX_STDERR_CHARACTERS);
    });
    this.child.on("error", (error) => (this.stderr = error.message));
    this.ended = new Promise((resolve) => {
      this.child.once("close", (code, signal) => resolve(this.fail(signal ?? `exit code ${code}`)));
    });
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    const timer = setTimeout(() => this.child.kill("SIGKILL"), CLOSE_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }

  /** A command in the sandbox could take the child process over, so its output is validated. */
  private read(text: string): void {
    this.hasStarted = true;
    const [first = "", ...others] = text.split("\n");
    const lines = [this.partial + first, ...others];
    this.partial = lines.pop() ?? "";
    try {
      if (this.partial.length > MAX_MACHINE_FRAME_BYTES) throw new Error("It is too long.");
      for (const line of lines) if (line) this.caller.receive(ToCaller.parse(decode(line)));
    } catch {
      this.stderr = "its answer could not be read";
      this.partial = "";
      this.child.kill("SIGKILL");
    }
  }

  private fail(status: string): void {
    this.hasEnded = true;
    const cause = this.stderr.trim() || status;
    this.caller.failAll(
      this.hasStarted
        ? new TillerError("unavailable", `The sandbox ended (${cause}), and its commands with it. Check what was done.`)
        : cannotStart(cause),
    );
  }
}

function start(options: BubblewrapOptions): ChildProcessWithoutNullStreams {
  if (process.platform !== "linux") throw cannotStart("it needs bubblewrap, which only Linux has");
  // Use this process's own PATH, because the one inside may name folders that the sandbox can write to.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const program = folders.map((folder) => join(folder, "bwrap")).find((file) => existsSync(file));
  if (!program) throw cannotStart("bwrap is not on the PATH; install bubblewrap");
  try {
    const { args, env } = bubblewrapCall(options);
    // The child is detached so that Ctrl+C reaches only the parent, which then shuts it down cleanly.
    return spawn(program, args, { env, cwd: "/", detached: true });
  } catch (error) {
    throw cannotStart(messageOf(error));
  }
}

function cannotStart(cause: string): TillerError {
  return new TillerError("noSandbox", `The sandbox cannot start (${cause}).`);
}
