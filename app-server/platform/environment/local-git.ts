import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { TillerError } from "../../../shared/protocol/errors";
import { removeFile } from "../remove";
import { hasCode } from "../system-error";
import type { Environment } from "./environment";
import { findProgram } from "./shell";

/** Any other of git's variables, inherited from a hook or a terminal, could point it at another repository. */
const KEPT_GIT_VARIABLES = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|CEILING_DIRECTORIES)$/;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const STALE_LOCK_MS = 60_000;
export const NO_GIT = "Git is not on the PATH. Install it and restart.";

/** The file name of a placeholder entry in an index. No such file ever exists on the disk. */
export const PLACEHOLDER = ".tiller-peg";
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/**
 * Git lists a nested repository as a single name unless the index has an entry within it. Returns input for
 * `update-index --index-info` that adds a placeholder entry to each of these folders.
 */
export function placeholderEntries(folders: string[]): string {
  return folders.map((folder) => `100644 ${EMPTY_BLOB}\t${folder}${PLACEHOLDER}\0`).join("");
}

type GitCall = Parameters<Environment["git"]>[0] & {
  variables?: NodeJS.ProcessEnv;
  timeoutMs?: number;
  /** Treats exit code 1 as an empty answer instead of a failure. */
  mayFindNothing?: boolean;
};

export function gitVariables(inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(inherited).filter(([name]) => !/^GIT_/.test(name) || KEPT_GIT_VARIABLES.test(name));
  return {
    ...Object.fromEntries(kept),
    GIT_OPTIONAL_LOCKS: "0", // Looking at the user's repository must not rewrite their index.
    LC_ALL: "C",
  };
}

/** Runs git directly, for snapshots, trees and other plumbing. user-git.ts runs the commands that users see. */
export function git(call: GitCall, inherited: NodeJS.ProcessEnv): Promise<Uint8Array> {
  const { cwd, args, input, indexFile, variables, timeoutMs: timeout } = call;
  const env = { ...gitVariables(inherited), ...(indexFile && { GIT_INDEX_FILE: indexFile }), ...variables };
  if (indexFile) dropStaleLock(`${indexFile}.lock`);
  const options = { cwd, env, timeout, encoding: "buffer", maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true } as const;
  return new Promise((resolve, reject) => {
    const program = findProgram("git", env);
    if (!program) throw new TillerError("gitFailed", NO_GIT);
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (!error || (call.mayFindNothing && error.code === 1)) resolve(stdout);
      else if (hasCode(error, "ENOENT")) reject(new TillerError("gitFailed", NO_GIT));
      else if (error.killed) reject(new TillerError("tooLarge", `git ${args[0]} timed out.`));
      else reject(new TillerError("gitFailed", `git ${args[0]}: ${stderr.toString().trim() || error.message.trim()}`));
    });
    child.stdin?.on("error", () => undefined).end(input);
  });
}

/** An index that a call names is Tiller's own, so an old lock on it can only be left over from a killed Tiller. */
function dropStaleLock(file: string): void {
  if (Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) > STALE_LOCK_MS) removeFile(file);
}
