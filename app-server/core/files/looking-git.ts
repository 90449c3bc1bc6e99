// Git can run programs that a repository's own files name, and those may have come with an archive. So when Tiller
// only wants to look at a repository, it turns those off or does not look.

import { join, resolve } from "node:path";
import type { Environment } from "../../platform/environment/environment";
import { repositoryRoot } from "../../platform/environment/paths";
import { readText } from "../../platform/environment/text";

const MAX_BYTES = 1024 * 1024;
const WITHOUT_PROGRAMS = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "log.showSignature=false"];
/** Settings that no option turns off: filters, more settings from other files, and fetching on demand. */
const MAY_RUN_PROGRAMS = /\[\s*(filter|include)|promisor|partialclone|worktreeconfig/i;

export interface Repository {
  root: string;
  gitDir: string;
  /** The folder with the refs and the settings. It differs from `gitDir` in a worktree. */
  commonDir: string;
}

export async function findRepository(environment: Environment, folder: string): Promise<Repository | undefined> {
  const root = await repositoryRoot(environment, folder);
  if (!root) return undefined;
  const linked = /^gitdir: (.+)/.exec((await textIn(environment, root, ".git")) ?? "")?.[1];
  const gitDir = linked ? resolve(root, linked.trim()) : join(root, ".git");
  return { root, gitDir, commonDir: resolve(gitDir, (await textIn(environment, gitDir, "commondir"))?.trim() ?? ".") };
}

/** An environment whose git runs no hook and no file monitor. */
export function withLookingGit(environment: Environment): Environment {
  const options = WITHOUT_PROGRAMS.flatMap((setting) => ["-c", setting]);
  return { ...environment, git: (call) => environment.git({ ...call, args: [...options, ...call.args] }) };
}

/** If so, the working files may be compared with git only in a trusted folder. */
export async function mayRunPrograms(environment: Environment, { commonDir }: Repository): Promise<boolean> {
  const settings = await textIn(environment, commonDir, "config");
  return settings === undefined || MAY_RUN_PROGRAMS.test(settings);
}

/** Undefined if the file is missing or cannot be read. */
export async function textIn(environment: Environment, from: string, path: string): Promise<string | undefined> {
  return (await readText(environment, { from, path, maxBytes: MAX_BYTES }).catch(() => null))?.text;
}
