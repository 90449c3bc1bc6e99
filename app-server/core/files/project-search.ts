// Runs ripgrep over a project's files: those that git tracks or would track, and the ignored ones that the caller names.

import { join } from "node:path";
import type { Environment, SearchResult } from "../../platform/environment/environment";
import { repositoryRoot, within } from "../../platform/environment/paths";
import { textOf } from "../../platform/environment/text";
import { withLookingGit } from "./looking-git";

/** Windows takes a command line of at most 32,767 characters. */
const MAX_ARGUMENT_CHARACTERS = 20_000;
/** A rule that ignores all that a folder holds, such as `*` or `generated/*`. */
const IGNORES_ALL = /(^|\/)\*\*?$/;

export interface ProjectSearch {
  environment: Environment;
  cwd: string;
  /** Ripgrep's options. */
  args: string[];
  maxLines: number;
  signal?: AbortSignal;
}

export type Found = Required<SearchResult>;

/** With `isNamed`, the folder was asked for by name, so that its own ignore file cannot hide all of it. */
export async function searchProject(search: ProjectSearch, isNamed = false): Promise<Found> {
  const { environment, cwd } = search;
  const isInRepository = Boolean(await repositoryRoot(environment, cwd));
  // In a repository, this option would also apply the ignore files above its root, which git does not.
  const options = isInRepository ? [] : ["--no-require-git"];
  const [found, tracked] = await Promise.all([
    run(search, options, ["."]),
    isInRepository ? trackedButIgnored(environment, cwd) : [],
  ]);
  const hiddenWhole = found.skipped.filter(
    ({ path, rule }) =>
      rule && IGNORES_ALL.test(rule.pattern) && !/\/./.test(path) && (isNamed || within(cwd, rule.file) === undefined),
  );
  const named = hiddenWhole.map(({ path }) => path);
  const isCovered = (file: string): boolean => named.includes(file.replace(/(?<=\/).*/, ""));
  const isTracked = new Set(tracked);
  const untracked = { ...found, skipped: found.skipped.filter(({ path }) => !isTracked.has(path)) };
  return searchAlso(search, untracked, [...named, ...tracked.filter((file) => !isCovered(file))]);
}

/** Adds to `found` what these files and folders hold, whether or not git ignores them. */
export async function searchAlso(search: ProjectSearch, found: Found, paths: string[]): Promise<Found> {
  if (!paths.length) return found;
  const searched = new Set(paths);
  const all = { ...found, skipped: found.skipped.filter(({ path }) => !searched.has(path)) };
  // Ripgrep follows a link that it is given by name, and a link may lead out of the workspace.
  const places = await Promise.all(paths.map((path) => search.environment.resolve({ from: search.cwd, path })));
  const real = paths.filter((path, index) => places[index]?.path === join(search.cwd, path.replace(/\/$/, "")));
  for (const batch of batchesOf(real)) {
    const more = await run(search, ["--no-ignore-parent"], batch);
    all.lines = all.lines.concat(more.lines);
    all.skipped.push(...more.skipped);
    all.truncated ||= more.truncated;
  }
  return all;
}

async function run(search: ProjectSearch, options: string[], targets: string[]): Promise<Found> {
  const { environment, cwd, maxLines, signal } = search;
  const common = ["--hidden", "--glob=!.git", "--no-ignore-dot"];
  const paths = targets.map((target) => (target === "." ? target : `./${target}`));
  const args = [...common, ...options, ...search.args, "--", ...paths];
  const found = await environment.search({ cwd, args, maxLines, listsSkipped: true }, { signal });
  return { ...found, skipped: found.skipped ?? [] };
}

/** If git cannot say, these files are still reported as skipped. */
async function trackedButIgnored(environment: Environment, cwd: string): Promise<string[]> {
  const args = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
  const listing = await withLookingGit(environment)
    .git({ cwd, args })
    .then(textOf, () => "");
  return [...new Set(listing.split("\0").filter(Boolean))];
}

function batchesOf(paths: string[]): string[][] {
  const batches: string[][] = [];
  let size = Infinity;
  for (const path of paths) {
    if (size > MAX_ARGUMENT_CHARACTERS) {
      batches.push([]);
      size = 0;
    }
    batches.at(-1)?.push(path);
    size += path.length + 3;
  }
  return batches;
}
