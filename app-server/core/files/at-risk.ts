// Turns what a command says it will destroy into files, and finds those that a checkpoint could not save first.

import { basename, dirname, join } from "node:path";
import { count } from "../../../shared/state/wording";
import { Checkout } from "../../platform/environment/checkout";
import type { AtRisk, Environment } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
import type { Loss } from "../approvals/losses";
import type { ToolContext } from "../tools/tool";
import { halfQuota } from "./records";

const UNTRACKED = ["ls-files", "-z", "--others", "--directory", "--exclude-standard"];
/**
 * None of these commands reads a file's content, so none of the repository's filters runs before the command is
 * allowed.
 */
const LISTINGS = {
  modified: ["diff-index", "-z", "--name-only", "--relative", "HEAD"],
  untracked: UNTRACKED,
  ignored: [...UNTRACKED, "--ignored"],
};
const MAX_GIT_LOSSES = 20;

/** `from` is the folder in which the command starts. */
export async function riskOf(
  { services, environment, workDir }: ToolContext,
  losses: Loss[],
  from: string,
): Promise<{ atRisk: AtRisk[]; unsaved: string[] }> {
  if ((await services.settings.user()).settings.checkpoints?.commands === false) return { atRisk: [], unsaved: [] };
  const inGit = losses.filter(({ kind }) => kind in LISTINGS).slice(0, MAX_GIT_LOSSES);
  const plain = losses.filter(({ kind }) => kind === "deleted" || kind === "overwritten");
  // A word that is not a path, or a folder that is not a repository, puts nothing at risk.
  const found = await Promise.all([...plain, ...inGit].map((loss) => filesOf(environment, from, loss).catch(() => [])));
  const atRisk = found.flat();
  const unsaved = atRisk.length ? await environment.findUnsaved({ atRisk, maxBytes: await halfQuota(services) }) : [];
  const stashes = losses.filter(({ kind }) => kind === "stashes").map(({ name }) => stashesOf(environment, from, name));
  const branches = losses.filter(({ kind }) => kind === "branches").map((loss) => branchesOf(environment, from, loss));
  const refs = (await Promise.all([...stashes, ...branches])).flat();
  return {
    atRisk,
    unsaved: [...unsaved.map((path) => displayPath(workDir, path)), ...new Set(refs)],
  };
}

async function filesOf(environment: Environment, from: string, { name, kind, globs }: Loss): Promise<AtRisk[]> {
  const real = await environment.resolve({ from, path: name });
  if (kind === "overwritten") return real.kind === "file" ? [{ path: real.path, isTree: false }] : [];
  if (kind === "deleted") {
    // `rm link` deletes the link, and `rm -r link/` what it leads to.
    const isFollowed = /(^|\/)(\.{0,2}|~)$/.test(name);
    const path = isFollowed
      ? real.path
      : join((await environment.resolve({ from, path: dirname(name) })).path, basename(name));
    return [{ path, isTree: true, pattern: globs && `/(${globs.map(patternOf).join("|")})(/|$)` }];
  }
  if (kind === "stashes" || kind === "branches" || real.kind === "missing") return [];
  const folder = real.kind === "folder" ? real.path : dirname(real.path);
  const only = real.kind === "folder" ? "." : `:(literal)${basename(real.path)}`;
  const paths = await new Checkout(environment, folder).list(["-c", "core.fsmonitor=", ...LISTINGS[kind], "--", only]);
  return paths.map((path) => ({ path: join(folder, path.replace(/\/$/, "")), isTree: true }));
}

/** A bracket expression is taken to match any character, which errs towards saving a file. */
function patternOf(glob: string): string {
  return glob.replace(/\*+|\?|\[[^\]]+\]|[^\w]/g, (part) => {
    if (part.startsWith("*")) return "[^/]*";
    return part === "?" || part.length > 1 ? "[^/]" : `\\${part}`;
  });
}

/** The branches with commits that no other ref has. */
async function branchesOf(environment: Environment, from: string, { name, branches = [] }: Loss): Promise<string[]> {
  const checkout = new Checkout(environment, (await environment.resolve({ from, path: name })).path);
  const others = [...branches.map((branch) => `--exclude=refs/heads/${branch}`), "--glob=refs/*"];
  const lost: string[] = [];
  for (const branch of branches.slice(0, MAX_GIT_LOSSES)) {
    const commits = await checkout.list(["rev-list", `refs/heads/${branch}`, "--not", ...others, "--"]).catch(() => []);
    if (commits.length) lost.push(`the branch ${branch} (${count(commits.length, "commit")} on no other branch)`);
  }
  return lost;
}

async function stashesOf(environment: Environment, from: string, name: string): Promise<string[]> {
  const { path } = await environment.resolve({ from, path: name });
  const args = ["log", "--walk-reflogs", "--no-show-signature", "--format=the stash %gd (%gs)", "refs/stash", "--"];
  return new Checkout(environment, path).list(args).catch(() => []);
}
