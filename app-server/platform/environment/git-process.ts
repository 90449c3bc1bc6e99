// Runs the git commands of a commit or a push, as a command of the environment. simple-git cannot give git a process
// group of its own, and this process has one. So a time limit also ends the user's hooks, and ssh finds no terminal
// at which to wait for a password.

import { json } from "node:stream/consumers";
import { messageOf } from "../../../shared/protocol/errors";
import type { GitRequest } from "./launch";
import { runUserGit } from "./user-git";

const PIPE_GRACE_MS = 200;

/** Returns the exit code of the first command that fails, or 0. */
async function main(): Promise<number> {
  const { commands, input = "", nodeOptions } = (await json(process.stdin)) as GitRequest;
  const variables: NodeJS.ProcessEnv = { ...process.env, NODE_OPTIONS: nodeOptions, ELECTRON_RUN_AS_NODE: undefined };
  for (const [index, args] of commands.entries()) {
    const { exitCode } = await runUserGit({
      cwd: process.cwd(),
      args,
      variables,
      input: index === commands.length - 1 ? Buffer.from(input) : undefined,
      onOutput: (chunk) => void process.stdout.write(chunk),
      pipeGraceMs: PIPE_GRACE_MS,
    });
    if (exitCode === null) throw new Error("Git was killed by a signal.");
    if (exitCode !== 0) return exitCode;
  }
  return 0;
}

/** Exits explicitly, because a process that a hook left behind may hold git's pipes open. */
function exit(code: number, lastOutput = ""): void {
  process.stdout.write(lastOutput, () => process.exit(code));
}

main().then(exit, (error: unknown) => exit(1, messageOf(error)));
