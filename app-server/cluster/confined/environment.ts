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
import { bubblewrapCall, type Confines } from "./bubblewrap";

const CLOSE_GRACE_MS = 2000;
const MAX_COMPLAINT_CHARACTERS = 2000;

/**
 * This machine as a process inside bubblewrap sees it, so that files, git, search and commands share one wall.
 * Calls fail with `noSandbox` if that process cannot start, and with `unavailable` if it ends under them.
 */
export function confinedEnvironment(confines: Confines): Environment {
  let child: ConfinedProcess | undefined;
  let isClosed = false;
  return {
    ...remoteEnvironment(async (call) => {
      if (isClosed) throw new TillerError("closed", "The confined environment has been closed.");
      if (!child || child.hasEnded) child = new ConfinedProcess(confines);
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
  private hasSpoken = false;
  private complaint = "";
  private partial = "";

  constructor(confines: Confines) {
    this.child = start(confines);
    this.child.stdin.on("error", () => undefined);
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => this.read(text));
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.complaint = textTail(this.complaint + text, MAX_COMPLAINT_CHARACTERS);
    });
    this.child.on("error", (error) => (this.complaint = error.message));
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

  /** A command in there can take the process over, so what it says is checked. */
  private read(text: string): void {
    this.hasSpoken = true;
    const [first = "", ...others] = text.split("\n");
    const lines = [this.partial + first, ...others];
    this.partial = lines.pop() ?? "";
    try {
      if (this.partial.length > MAX_MACHINE_FRAME_BYTES) throw new Error("It is too long.");
      for (const line of lines) if (line) this.caller.hear(ToCaller.parse(decode(line)));
    } catch {
      [this.complaint, this.partial] = ["its answer could not be read", ""];
      this.child.kill("SIGKILL");
    }
  }

  private fail(status: string): void {
    this.hasEnded = true;
    const cause = this.complaint.trim() || status;
    this.caller.failAll(
      this.hasSpoken
        ? new TillerError("unavailable", `The sandbox ended (${cause}), and its commands with it. Check what was done.`)
        : cannotStart(cause),
    );
  }
}

function start(confines: Confines): ChildProcessWithoutNullStreams {
  if (process.platform !== "linux") throw cannotStart("it needs bubblewrap, which only Linux has");
  // By this process's own PATH: the one inside may name folders that can be written from there.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const program = folders.map((folder) => join(folder, "bwrap")).find((file) => existsSync(file));
  if (!program) throw cannotStart("bwrap is not on the PATH; install bubblewrap");
  try {
    const { args, env } = bubblewrapCall(confines);
    // Detached, so that Ctrl+C reaches only the parent, which ends it in good order.
    return spawn(program, args, { env, cwd: "/", detached: true });
  } catch (error) {
    throw cannotStart(messageOf(error));
  }
}

function cannotStart(cause: string): TillerError {
  return new TillerError("noSandbox", `The sandbox cannot start (${cause}).`);
}
