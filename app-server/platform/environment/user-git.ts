// The git that users see, run with simple-git: worktrees, branches, commits and pushes. Snapshots and trees use the
// direct runner in local-git.ts, because simple-git waits 50 ms after every command that prints nothing.

import { existsSync } from "node:fs";
import type { SimpleGitFactory } from "simple-git";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import type { Environment } from "./environment";
import { gitVariables, NO_GIT } from "./local-git";
import { findProgram } from "./shell";

interface UserGitCall {
  cwd: string;
  args: string[];
  variables: NodeJS.ProcessEnv;
  input?: Uint8Array;
  /** Takes both streams as they come. */
  onOutput?(chunk: Buffer): void;
  /** How long to wait for output once git has exited, as a hook can leave a process that holds the pipes. By default there is no limit. */
  pipeGraceMs?: number;
}

interface UserGitResult {
  /** Null if a signal ended git. */
  exitCode: number | null;
  stdout: Buffer;
  stderr: string;
}

/** `Environment.git` for the commands that users see. */
export async function userGit(
  { cwd, args, input }: Parameters<Environment["git"]>[0],
  inherited: NodeJS.ProcessEnv,
): Promise<Uint8Array> {
  const { exitCode, stdout, stderr } = await runUserGit({ cwd, args, input, variables: gitVariables(inherited) });
  if (exitCode === 0) return stdout;
  throw new TillerError("gitFailed", `git ${args[0]}: ${stderr.trim() || `Command failed: git ${args.join(" ")}`}`);
}

/** Throws only if git cannot be started. The caller judges the exit code, as simple-git takes a silent failure for a success. */
export async function runUserGit(call: UserGitCall): Promise<UserGitResult> {
  const { cwd, args, variables, input = new Uint8Array(), pipeGraceMs = false } = call;
  const binary = findProgram("git", variables);
  if (!binary) throw new TillerError("gitFailed", NO_GIT);
  if (!existsSync(cwd)) throw new TillerError("gitFailed", `git ${args[0]}: The folder ${cwd} does not exist.`);

  const simpleGit = await loadSimpleGit();
  let result: UserGitResult | undefined;
  const git = simpleGit({
    baseDir: cwd,
    binary,
    // An empty buffer closes git's input too, which simple-git would otherwise leave open.
    input: () => Buffer.from(input),
    completion: { onClose: true, onExit: pipeGraceMs },
    errors(_, { exitCode, stdOut, stdErr }) {
      result = { exitCode, stdout: Buffer.concat(stdOut), stderr: Buffer.concat(stdErr).toString() };
      return undefined;
    },
    // The variables and settings are the user's own or Tiller's, and carry their hooks, signing and credential helpers.
    allowEnvironment: Object.keys(variables),
    allowConfig: ["*"],
    unsafe: {
      allowUnsafeConfigEnvCount: true,
      // Git's path on Windows can hold any character.
      allowUnsafeCustomBinary: true,
      // A machine with commands off passes `--exec-path`, to keep git from starting other programs.
      allowUnsafeExec: true,
      // The ban is passed on to hooks, and would break a user's hook that shortens an option.
      allowAbbreviatedOptions: true,
    },
  });
  git.env(variables).outputHandler((_, stdout, stderr) => {
    for (const stream of [stdout, stderr]) stream.on("data", (chunk: Buffer) => call.onOutput?.(chunk));
  });
  await git.raw(args).catch((error: unknown) => {
    throw new TillerError("gitFailed", `git ${args[0]}: ${messageOf(error)}`);
  });
  // A negative code is the system's reason why the program did not start.
  if (!result || (result.exitCode ?? 0) < 0) throw new TillerError("gitFailed", NO_GIT);
  return result;
}

let loading: Promise<SimpleGitFactory> | undefined;

/** If simple-git sees `DEBUG=*` as it loads, it prints all of git's variables with each command, tokens among them. */
function loadSimpleGit(): Promise<SimpleGitFactory> {
  async function load(): Promise<SimpleGitFactory> {
    const { DEBUG } = process.env;
    delete process.env.DEBUG;
    try {
      return (await import("simple-git")).simpleGit;
    } finally {
      if (DEBUG !== undefined) process.env.DEBUG = DEBUG;
    }
  }
  return (loading ??= load());
}
