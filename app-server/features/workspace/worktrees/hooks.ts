// Git looks for a relative `core.hooksPath` in the worktree. Tools such as husky generate the files there and have git
// ignore them, so a new worktree has none, and git would silently run no hooks.

import { basename, dirname, join, resolve } from "node:path";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { Checkout } from "../../../platform/environment/checkout";
import type { Environment } from "../../../platform/environment/environment";
import { within } from "../../../platform/environment/paths";

const HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-push"];

type Place = Pick<Worktree, "repository" | "path">;

/** Gives the worktree the generated files of the user's hooks that it lacks. */
export async function copyGeneratedHooks(environment: Environment, place: Place): Promise<void> {
  const user = new Checkout(environment, place.repository);
  const folder = within(place.repository, resolve(place.repository, (await hooksPathOf(user)) || ".."));
  if (!folder) return;
  const ignored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", `:(literal)${folder}`];
  await copyMissing(environment, place, await user.list(ignored));
}

/** Copies those of the user's files that the worktree does not have, and returns how many. */
export async function copyMissing(environment: Environment, place: Place, names: string[]): Promise<number> {
  const stamps = await Promise.all(names.map((name) => environment.stamp({ path: join(place.path, name) })));
  const paths = names.filter((_, index) => !stamps[index]);
  await environment.copyFiles({ from: place.repository, to: place.path, paths });
  return paths.length;
}

/** Options for git with which the user's hooks run in the worktree, or why they cannot run. */
export async function prepareHooks(
  environment: Environment,
  place: Place,
): Promise<{ options: string[]; problem?: string }> {
  const hooksPath = await hooksPathOf(new Checkout(environment, place.path));
  if (!hooksPath || hooksPath === "/dev/null") return { options: [] };
  await copyGeneratedHooks(environment, place);
  const [theirs, ours] = await Promise.all([
    hooksIn(environment, place.repository, hooksPath),
    hooksIn(environment, place.path, hooksPath),
  ]);
  // The user has a hook that is not committed, or that is newer than the worktree.
  if (theirs.some((hook) => !ours.includes(hook)))
    return { options: ["-c", `core.hooksPath=${resolve(place.repository, hooksPath)}`] };
  if ((await environment.resolve({ from: place.path, path: hooksPath })).kind === "folder") return { options: [] };
  return {
    options: [],
    problem: `No git hooks ran, as the folder ${hooksPath} of core.hooksPath is missing, in your checkout too.`,
  };
}

function hooksPathOf(checkout: Checkout): Promise<string> {
  return checkout.value(["config", "--default=", "--get", "core.hooksPath"]);
}

/** Husky's hooks in `.husky/_` only call the scripts in the folder above. */
async function hooksIn(environment: Environment, root: string, hooksPath: string): Promise<string[]> {
  const hooks = [];
  for (const folder of basename(hooksPath) === "_" ? [hooksPath, dirname(hooksPath)] : [hooksPath]) {
    const names = await environment.listFolder(await environment.resolve({ from: root, path: folder }));
    hooks.push(...names.filter((name) => HOOKS.includes(name)).map((name) => join(folder, name)));
  }
  return hooks;
}
