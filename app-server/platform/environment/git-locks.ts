// Git fails instead of waiting when two commands need the same files, so Tiller's processes take a lock where that can
// happen.

import { realpath, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { withLock } from "../store/file-lock";
import type { Environment } from "./environment";
import { textOf } from "./text";

type Git = Environment["git"];

/** These read the records of all worktrees, and fail at one that is half written. */
const WORKTREE_COMMANDS = ["worktree", "branch"];

/** `userGit` runs the commands on worktrees and branches, and `git` all others. */
export async function gitWithLocks(
  { git, userGit }: { git: Git; userGit: Git },
  home: string,
  call: Parameters<Git>[0],
): Promise<Uint8Array> {
  const { cwd, args, indexFile } = call;
  if (indexFile) {
    return withLock(home, "index", indexFile, async () => {
      // An index that a call names is Tiller's own, so git's lock on it can only be left over from a killed Tiller.
      await rm(`${indexFile}.lock`, { force: true });
      return git(call);
    });
  }
  const command = args.find((word, index) => !word.startsWith("-") && args[index - 1] !== "-c");
  if (!WORKTREE_COMMANDS.includes(command ?? "")) return git(call);
  const gitFolder = textOf(await git({ cwd, args: ["rev-parse", "--git-common-dir"] })).replace(/\n$/, "");
  const repository = await realpath(resolve(await realpath(cwd), gitFolder));
  return withLock(home, "worktrees", repository, () => userGit(call));
}
