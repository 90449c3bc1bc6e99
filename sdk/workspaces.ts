// Folders to hand to `createAgentSdk` as its `workDir`.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, lstat, mkdir, mkdtemp, readFile, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { messageOf, TillerError } from "../shared/protocol/errors";
import { isRegenerable } from "../shared/state/regenerable";

export interface Workspace {
  path: string;
  dispose(): Promise<void>;
}

/** A lasting folder, which `dispose` leaves alone. `copyFrom` never replaces a file that is there. */
export async function createWorkspace({ path, copyFrom }: { path: string; copyFrom?: string }): Promise<Workspace> {
  await mkdir(path, { recursive: true });
  if (copyFrom)
    await cp(await existingFolder(copyFrom), path, { recursive: true, force: false, verbatimSymlinks: true });
  return { path: await realpath(path), dispose: async () => undefined };
}

/** `dispose` deletes it with all that is in it. */
export async function createTempWorkspace({
  prefix = "tiller-",
  copyFrom,
}: { prefix?: string; copyFrom?: string } = {}): Promise<Workspace> {
  const source = copyFrom && (await existingFolder(copyFrom));
  const { path } = await createWorkspace({
    path: await mkdtemp(join(tmpdir(), basename(prefix) || "tiller-")),
    copyFrom: source,
  });
  return { path, dispose: () => rm(path, { recursive: true, force: true }) };
}

/**
 * A worktree on a new branch. `dispose` fails if it has uncommitted work or ignored files that exist nowhere else, and
 * keeps a branch with commits of its own.
 */
export async function createGitWorktreeWorkspace(
  options: { repositoryPath?: string; path?: string; branch?: string; ref?: string } = {},
): Promise<Workspace & { branch: string }> {
  const name = randomUUID().slice(0, 8);
  const { repositoryPath = ".", branch = `tiller/${name}`, ref = "HEAD" } = options;
  const cwd = await existingFolder(repositoryPath);
  const path = resolve(options.path ?? join(tmpdir(), `tiller-worktree-${name}`));
  await git(cwd, "worktree", "add", "--no-track", "-b", branch, "--", path, ref);
  return {
    path: await realpath(path),
    branch,
    async dispose() {
      // Git refuses for untracked files, and deletes ignored ones without a word.
      const checkout = (await git(cwd, "rev-parse", "--show-toplevel")).replace(/\n$/, "");
      const ignored =
        existsSync(path) && (await git(path, "ls-files", "-z", "--others", "--ignored", "--exclude-standard"));
      for (const file of ignored ? ignored.split("\0") : []) {
        if (!file || isRegenerable(file) || (await isCopy(join(path, file), join(checkout, file)))) continue;
        throw new TillerError(
          "gitFailed",
          `The ignored file ${join(path, file)} exists nowhere else. Move or delete it first.`,
        );
      }
      await git(cwd, "worktree", "remove", path);
      await git(cwd, "branch", "--delete", "--", branch).catch(() => undefined);
    },
  };
}

/** Returns git's output. It runs with all of the program's variables, as it would in the user's terminal. */
async function git(cwd: string, ...args: string[]): Promise<string> {
  const { simpleGit } = await import("simple-git");
  try {
    return await simpleGit({
      baseDir: cwd,
      completion: { onClose: true, onExit: false },
      // By itself, simple-git takes a failure that prints nothing for a success.
      errors: (_, { exitCode, stdErr }) =>
        exitCode === 0 ? undefined : Buffer.concat([Buffer.from(`Command failed: git ${args.join(" ")}\n`), ...stdErr]),
      allowEnvironment: Object.keys(process.env),
      allowConfig: ["*"],
      // The ban on shortened options is passed on to hooks, and would break a user's hook that has one.
      unsafe: { allowUnsafeConfigEnvCount: true, allowAbbreviatedOptions: true },
    }).raw(args);
  } catch (error) {
    throw new TillerError("gitFailed", messageOf(error).trim());
  }
}

/** Whether deleting `file` loses nothing, because it is a symbolic link or has the same bytes as `original`. */
async function isCopy(file: string, original: string): Promise<boolean> {
  if ((await lstat(file)).isSymbolicLink()) return true;
  return Promise.all([readFile(file), readFile(original)]).then(
    ([one, other]) => one.equals(other),
    () => false,
  );
}

function existingFolder(folder: string): Promise<string> {
  return realpath(folder).catch(() => {
    throw new TillerError("folderMissing", `The folder ${resolve(folder)} does not exist.`);
  });
}
