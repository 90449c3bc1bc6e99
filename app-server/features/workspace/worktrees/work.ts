// Lists the work that keeps a worktree from being removed. Each item completes the sentence "It has …".

import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { count, firstOf } from "../../../../shared/state/wording";
import type { Services } from "../../../core/services";
import type { Checkout } from "../../../platform/environment/checkout";
import { commitsOnlyIn, otherRefs, recordOf, stagedFiles, submoduleRefs, submodulesOf } from "./inspect";
import { isAsGiven } from "./set-up/submodules";

/** What is staged or committed, or locked. `own` is undefined if the worktree's folder is gone. */
export async function workInGit(
  services: Services,
  state: SessionState,
  worktree: Worktree,
  user: Checkout,
  own: Checkout | undefined,
): Promise<string[]> {
  const { environment } = services;
  const { branch, start } = worktree;
  const record = await recordOf(user, worktree);
  const tips = [...(record?.head ? [record.head] : []), `refs/heads/${branch}`];
  const commits = await commitsOnlyIn(user, tips, [...(start ? [start] : []), ...otherRefs(worktree)]);
  const work = commits.length ? [`${count(commits.length, "commit")} on no other branch`] : [];
  if (record?.isLocked) work.push("a lock from `git worktree lock`");
  if (!own) return work;

  const staged = await stagedOnlyThere(services, state, worktree, own);
  for (const submodule of await submodulesOf(environment, { checkout: own, prefix: "", start })) {
    const { checkout, prefix } = submodule;
    const unique = await commitsOnlyIn(checkout, ["--all"], await submoduleRefs(environment, worktree, submodule));
    if (unique.length) work.push(`${count(unique.length, "unpushed commit")} in the submodule ${prefix.slice(0, -1)}`);
    staged.push(...(await stagedFiles(checkout)).map(({ path }) => prefix + path));
  }
  if (staged.length) work.push(`staged changes to ${namesOf(staged)}`);
  return work;
}

/** What waits for the user's review, or cannot go through one. */
export async function workInFiles(worktree: Worktree, own: Checkout, { isPushedSafe = false } = {}): Promise<string[]> {
  const work = [];
  const files = await own.snapshot(worktree);
  const unpushed = isPushedSafe && (await differingFromPushed(own, files));
  const changed = (await own.pathsBetween(worktree.base, files)).filter((path) => !unpushed || unpushed.has(path));
  const ignored = new Set(worktree.ignoredFiles);
  const unapplied = changed.filter((path) => !ignored.has(path));
  const written = changed.filter((path) => ignored.has(path));
  if (unapplied.length) work.push(`unapplied changes to ${namesOf(unapplied)}`);
  if (written.length) work.push(`ignored files that the agent wrote: ${namesOf(written)}`);
  const nested = await own.nestedRepositories(worktree.base);
  if (nested.length) work.push(`a git repository in ${namesOf(nested)}`);
  if (await hasChangedSubmodule(own)) work.push("changes in a submodule");
  return work;
}

/** The files that are not as the branch's last commit has them. Undefined if no remote has that commit. */
async function differingFromPushed(own: Checkout, files: string): Promise<Set<string> | undefined> {
  if ((await commitsOnlyIn(own, ["HEAD"], ["--remotes"])).length) return undefined;
  return new Set(await own.pathsBetween("HEAD", files));
}

/** The user's own changes to a submodule, which the worktree has been given, do not count. */
async function hasChangedSubmodule(own: Checkout): Promise<boolean> {
  for (const entry of await own.list(["status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none"])) {
    const path = /^1 .. S(?:\S* ){6}(.*)/s.exec(entry)?.[1];
    const submodule = path && own.at(path);
    if (submodule && (!(await isAsGiven(submodule).catch(() => false)) || (await hasChangedSubmodule(submodule))))
      return true;
  }
  return false;
}

/**
 * The files whose staged version exists nowhere else. One that the user has applied or discarded in a review does not
 * count.
 */
async function stagedOnlyThere(
  { store }: Services,
  { sessionId }: SessionState,
  worktree: Worktree,
  own: Checkout,
): Promise<string[]> {
  let paths = (await stagedFiles(own)).map(({ path }) => path);
  if (!paths.length) return [];
  const actions = await store.eventsOfType(sessionId, ["changes.applied", "changes.discarded"]);
  const settled = actions.flatMap((action) => (action.type === "changes.applied" ? action.base : (action.tree ?? [])));
  for (const tree of new Set([worktree.base, ...settled.reverse()])) {
    if (!paths.length) break;
    const differing = new Set(await own.list(["diff-index", "--cached", "-z", "--name-only", tree, "--"]));
    paths = paths.filter((path) => differing.has(path));
  }
  return paths;
}

function namesOf(paths: string[]): string {
  return firstOf(paths, 3).join(", ");
}
