// Works out which change the words after `/review` name.

import { TillerError } from "../../../../shared/protocol/errors";
import type { Step } from "../../../core/agent/step";
import type { Checkout } from "../../../platform/environment/checkout";
import { fetchPullRequest } from "./pull-request";

const PULL_REQUEST = /^(?:(?:(?:pr|pull request)\s*#?|#|(?=\d{1,6}$))(\d+)|(https?:\/\/\S+?\/pull\/\d+)\S*)(?:\s+|$)/i;
/** A word like this was meant to name a revision, and is not the start of a sentence. */
const LOOKS_LIKE_REVISION = /^(?=.*\d)[0-9a-f]{7,64}$|\.\.|^HEAD\b|[~^]\d*$/;
const USUAL_MAIN_BRANCHES = ["origin/HEAD", "main", "master", "origin/main", "origin/master", "develop", "trunk"];

export interface Target {
  title: string;
  base: string;
  head: string;
  /** What the user has asked the reviewer to look at. */
  focus: string;
}

/** `working` is the tree of the working files. */
export async function targetOf(step: Step, git: Checkout, working: string, args: string): Promise<Target> {
  const [request, number, url] = PULL_REQUEST.exec(args) ?? [];
  if (request)
    return { ...(await fetchPullRequest(step, git, number ?? url ?? "")), focus: args.slice(request.length) };
  const [, word = "", focus = ""] = /^(?:(?:branch|commit)\s+(?=\S))?(\S*)\s*(.*)$/is.exec(args) ?? [];
  const named = word && (await namedChange(git, working, word));
  if (named) return { ...named, focus };
  const isPath = (await step.environment.resolve({ from: step.state.workDir, path: word })).kind !== "missing";
  if (!isPath && (LOOKS_LIKE_REVISION.test(word) || (!focus && word.includes("/")) || !args.startsWith(word)))
    throw new TillerError(
      "notFound",
      `There is no branch or commit "${word}" here. Check its name, or fetch it first.`,
    );

  const base = step.state.worktree?.base ?? "HEAD";
  const title = step.state.worktree ? "this session's changes" : "the uncommitted changes";
  if ((await git.pathsBetween(base, working)).length)
    return { title, base: await git.value(["rev-parse", base]), head: working, focus: args };
  return { ...(await ofCommit(git, await git.value(["rev-parse", "HEAD"]))), focus: args };
}

async function namedChange(git: Checkout, working: string, word: string): Promise<Omit<Target, "focus"> | undefined> {
  const [, from, to] = /^(.*?)\.{2,3}(.*)$/.exec(word) ?? [];
  if (from !== undefined) {
    const [start, head] = await Promise.all([commitOf(git, from || "HEAD"), commitOf(git, to || "HEAD")]);
    return start && head ? { title: word, base: await git.value(["merge-base", start, head]), head } : undefined;
  }
  const branch = (await commitOf(git, `refs/heads/${word}`)) ?? (await remoteBranchOf(git, word));
  if (!branch) {
    const commit = await commitOf(git, word);
    return commit ? ofCommit(git, commit) : undefined;
  }
  const main = await mainBranchOf(git);
  const current = await git.value(["rev-parse", "--abbrev-ref", "HEAD"]);
  // Nobody reviews the main branch against itself, so naming it means "my work, compared with that".
  if (!main || word.replace(/^origin\//, "") === main.name) {
    // On the main branch itself, that work is what has not been pushed.
    const others = current === main?.name ? main.commits.slice(-1) : [branch, ...(main?.commits ?? [])];
    const base = await git.value(["merge-base", "HEAD", ...others]);
    return { title: `the work since ${word}`, base, head: working };
  }
  const base = await git.value(["merge-base", branch, ...main.commits]);
  return { title: `the branch ${word}`, base, head: word === current ? working : branch };
}

async function remoteBranchOf(git: Checkout, name: string): Promise<string | undefined> {
  if (name === "HEAD") return undefined;
  return (await commitOf(git, `refs/remotes/${name}`)) ?? commitOf(git, `refs/remotes/origin/${name}`);
}

/** Both the local and the remote branch count, since either may be behind the other. */
async function mainBranchOf(git: Checkout): Promise<{ name: string; commits: string[] } | undefined> {
  for (const candidate of USUAL_MAIN_BRANCHES) {
    if (!(await commitOf(git, candidate))) continue;
    const name = (await git.value(["rev-parse", "--abbrev-ref", candidate])).replace(/^origin\//, "");
    const commits = await Promise.all([
      commitOf(git, `refs/heads/${name}`),
      commitOf(git, `refs/remotes/origin/${name}`),
    ]);
    return { name, commits: commits.filter((commit) => commit !== undefined) };
  }
  return undefined;
}

async function ofCommit(git: Checkout, head: string): Promise<Omit<Target, "focus">> {
  const title = await git.value(["log", "-1", "--format=the commit %h (%s)", head]);
  const base = (await commitOf(git, `${head}^`)) ?? (await git.value(["mktree"], { input: new Uint8Array() }));
  return { title, base, head };
}

async function commitOf(git: Checkout, name: string): Promise<string | undefined> {
  if (name.startsWith("-")) return undefined;
  return git.value(["rev-parse", "--verify", "--quiet", `${name}^{commit}`]).catch(() => undefined);
}
