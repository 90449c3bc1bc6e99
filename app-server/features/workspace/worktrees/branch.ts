// Commits, pushes and opens a pull request for a worktree's branch. The commands run as they would in the user's own
// terminal.

import { randomUUID } from "node:crypto";
import { isAbsolute, join, resolve } from "node:path";
import type { ChangedFile } from "../../../../shared/features/review/protocol";
import { threadOfBranch, threadOfGitHub } from "../../../../shared/features/triggers/threads";
import type { worktreeMethods } from "../../../../shared/features/worktrees/protocol";
import { requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import { count, firstOf, startOf } from "../../../../shared/state/wording";
import { loadSecrecy } from "../../../core/approvals/secrets";
import type { Services } from "../../../core/services";
import { requireIdle } from "../../../core/sessions/guards";
import { toolResultOf } from "../../../core/tools/bash";
import { Checkout } from "../../../platform/environment/checkout";
import type { CommandCall } from "../../../platform/environment/command-calls";
import { quoted } from "../../../platform/environment/shell";
import { findDiscarded } from "./discarded";
import { draftMessage, requireAsPreviewed } from "./draft";
import { prepareHooks } from "./hooks";
import { broughtInCommits, ownWorkOf, withEntriesOf, type OpenedBranch, type OwnWork } from "./own-work";
import { refreshWorktree } from "./refresh";
import { pullRequestOptions, remotesOf } from "./remotes";
import { requireWorktree } from "./remove";
import { requireSaved } from "./worktree-files";
import { ghCommand } from "./gh";

const TIMEOUT_MS = 600_000;
const MAX_OUTPUT_CHARACTERS = 4000;

type Status = Result<"branch/status">;

type BranchMethod = Extract<keyof typeof worktreeMethods, `branch/${string}`>;

/** These need no connection, so a landing calls them too. */
export type BranchActions = Actions<Exclude<BranchMethod, "branch/preview">>;

type Actions<M extends BranchMethod> = { [One in M]: (params: Params<One>) => Promise<Result<One>> };

export type InPlaceCommits = Actions<"branch/status" | "branch/preview" | "branch/draft" | "branch/commit">;

export interface CommitSupport {
  inPlace(): Promise<InPlaceCommits>;
  filesBetween(checkout: Checkout, from: string, to: string): Promise<ChangedFile[]>;
}

/** The protocol's methods, which also commit for a session that works in place. */
export function branchMethods(services: Services, support: CommitSupport): Actions<BranchMethod> {
  const own = branchHandlers(services);
  const ofWorktree: InPlaceCommits = {
    ...own,
    async "branch/preview"({ sessionId, includeBrought }) {
      const opened = await open(services, sessionId);
      const { tree, work, secrets } = await planCommit(services, opened, includeBrought);
      const files = await support.filesBetween(opened.checkout, "HEAD", tree);
      const mixed = work.mixed.filter((path) => !secrets.includes(path));
      return { branch: opened.worktree.branch, tree, files, mixed, warning: sentences(describeSecrets(secrets)) };
    },
  };
  const commitsOf = async ({ sessionId }: { sessionId: string }): Promise<InPlaceCommits> =>
    (await services.log.state(sessionId)).worktree ? ofWorktree : support.inPlace();
  return {
    ...own,
    "branch/status": async (params) => (await commitsOf(params))["branch/status"](params),
    "branch/preview": async (params) => (await commitsOf(params))["branch/preview"](params),
    "branch/draft": async (params) => (await commitsOf(params))["branch/draft"](params),
    "branch/commit": async (params) => (await commitsOf(params))["branch/commit"](params),
  };
}

export function branchHandlers(services: Services): BranchActions {
  const { log, environment } = services;

  async function run(
    { worktree }: OpenedBranch,
    what: string,
    command: CommandCall["command"],
    input?: string,
  ): Promise<string> {
    const call = { callId: randomUUID(), command, input, cwd: worktree.path };
    const limits = { timeoutMs: TIMEOUT_MS, maxCharacters: MAX_OUTPUT_CHARACTERS };
    const { status, output } = toolResultOf(await environment.runCommand({ ...call, ...limits }));
    if (status === "ok") return output;
    throw new TillerError("gitFailed", `${what} failed.\n${output}`);
  }

  /** Makes one commit of the session's unpushed ones, with the files of the last. The reflog keeps the old ones. */
  async function squash(opened: OpenedBranch, remote: string, discarded: string[]): Promise<void> {
    const { state, worktree, checkout } = opened;
    requireIdle(state, "push");
    const unpushed = ["HEAD", "--not", worktree.start ?? "HEAD", `--remotes=${remote}`, "--"];
    const commits = await checkout.list(["rev-list", "--boundary", ...unpushed]);
    const boundary = commits.flatMap((commit) => (commit.startsWith("-") ? commit.slice(1) : []));
    const parents = (await checkout.list(["merge-base", "--independent", ...boundary])).map((commit) => `-p ${commit}`);
    const message = await checkout.text(["log", "--reverse", "--format=%B", "--no-show-signature", ...unpushed]);
    const signing = (await checkout.value(["config", "--type=bool", "--default=false", "commit.gpgSign"])) === "true";
    const make = `git commit-tree ${signing ? "-S " : ""}${parents.join(" ")} 'HEAD^{tree}'`;
    // The reflog message starts with "commit", which marks the commit as the session's own for `follow-history.ts`.
    const command = `made=$(${make}) && git update-ref -m 'commit: squashed before a push' HEAD "$made" ${commits[0]}`;
    await run(opened, "Squashing the commits", command, `${message.trim()}\n`);
    const squashed = count(commits.length - boundary.length, "commit");
    await addNotice(
      state.sessionId,
      `Squashed ${squashed} into one, to leave out what you discarded in ${namesOf(discarded)}.`,
    );
  }

  const addNotice = (sessionId: string, text: string): Promise<unknown> =>
    log.append(sessionId, () => [{ type: "notice.added", text }]);

  return {
    "branch/status": async ({ sessionId }) => statusOf(services, await open(services, sessionId)),

    async "branch/draft"({ sessionId, for: purpose, includeBrought }) {
      const opened = await open(services, sessionId);
      const { state, worktree, checkout } = opened;
      const sides =
        purpose === "commit"
          ? ["HEAD", (await planCommit(services, opened, includeBrought)).tree]
          : [worktree.start ?? "HEAD", "HEAD"];
      return draftMessage(services, state, checkout, sides, purpose);
    },

    async "branch/commit"({ sessionId, message, confirm, includeBrought, ifTree }) {
      const opened = await open(services, sessionId);
      const { state, worktree, checkout } = opened;
      requireConfirmation(confirm, "makes a commit");
      requireIdle(state, "commit");
      const { options, problem } = await prepareHooks(environment, worktree);
      await requireSaved(environment, worktree, "Nothing was committed");
      const { tree, work, secrets } = await planCommit(services, opened, includeBrought);
      requireAsPreviewed(tree, ifTree);
      const mixed = includeBrought ? [] : work.mixed;
      if (mixed.length && !(await checkout.pathsBetween("HEAD", tree)).length) {
        const reason = `the agent's changes to ${namesOf(mixed)} build on your uncommitted ones`;
        throw new TillerError(
          "confirmationRequired",
          `Nothing was committed: ${reason}. To commit both, pass includeBrought.`,
        );
      }
      const git = [
        ["read-tree", "--reset", tree],
        [...options, "commit", "--quiet", "--file=-"],
      ];
      await run(opened, "The commit", { git }, message.replace(/^\uFEFF/, ""));
      const commit = await checkout.value(["rev-parse", "HEAD"]);
      const leftOut = await checkout.ignoredAmong(worktree.ignoredFiles ?? []);
      const warning = sentences(
        problem,
        mixed.length > 0 &&
          `It leaves out the agent's changes to ${namesOf(mixed)}, which build on your uncommitted ones.`,
        work.usersPaths.length > 0 && `It leaves out your own uncommitted changes to ${namesOf(work.usersPaths)}.`,
        describeSecrets(secrets),
        leftOut.length > 0 && `Git ignores ${namesOf(leftOut)}, so the commit does not include that.`,
      );
      const done = `Committed ${commit.slice(0, 7)} to ${worktree.branch}: ${startOf(titleOf(message))}`;
      await addNotice(sessionId, warning ? `${done}\n${warning}` : done);
      return { commit, warning };
    },

    async "branch/push"({ sessionId, confirm, keepCommits, includeBrought }) {
      const opened = await open(services, sessionId);
      requireConfirmation(confirm, "publishes the branch");
      let status = await statusOf(services, opened);
      const { remote, branch, uncommitted, mixed } = status;
      if (!remote) throw new TillerError("gitFailed", "The repository has no remote. Add one with `git remote add`.");
      requirePublishable(status, "Nothing was pushed");
      await requireNoSecrets(services, opened, remote);
      if (status.brought.length && !includeBrought) {
        const reason = `the branch's commits include ${namesOf(status.brought)} from your checkout`;
        throw new TillerError(
          "confirmationRequired",
          `Nothing was pushed: ${reason}. To publish that too, pass includeBrought.`,
        );
      }
      if (status.discardedInHistory.length && !keepCommits) {
        await squash(opened, remote, status.discardedInHistory);
        status = await statusOf(services, opened);
      }
      const { options, problem } = await prepareHooks(environment, opened.worktree);
      const urlOptions = await remoteUrlOptions(opened, remote);
      const ref = `refs/heads/${branch}`;
      const push = [...options, ...urlOptions, "push", "--set-upstream", "--", remote, `${ref}:${ref}`];
      await run(opened, "The push", { git: [push] });
      const warning = sentences(problem, describeLeftOut([...uncommitted, ...mixed]));
      const done = status.unpushed
        ? `Pushed ${count(status.unpushed, "commit")} of ${branch} to ${remote}.`
        : `${remote} already had all commits of ${branch}.`;
      await addNotice(sessionId, warning ? `${done} ${warning}` : done);
      return { remote, warning };
    },

    async "branch/pullRequest"({ sessionId, message, confirm }) {
      const opened = await open(services, sessionId);
      requireConfirmation(confirm, "opens a pull request");
      const status = await statusOf(services, opened);
      const { branch, unpushed, target } = status;
      const remotes = await remotesOf(opened.checkout, opened.worktree);
      requirePublishable(status, "No pull request was opened");
      if (!remotes || unpushed)
        throw new TillerError("gitFailed", "The branch has commits that are not pushed. Push it first.");
      const options = [
        ...(await pullRequestOptions(opened.checkout, remotes, branch)),
        `--title=${titleOf(message)}`,
        "--body-file=-",
        ...(target ? [`--base=${target}`] : []),
      ];
      const body = message.trim().replace(/^.*\s*/, "");
      const output = await run(
        opened,
        "The pull request",
        ghCommand(`pr create ${options.map(quoted).join(" ")}`),
        body,
      );
      const url = output.match(/https?:\/\/\S+/g)?.at(-1) ?? "";
      const [, repository, number] = /([^/]+\/[^/]+)\/pull\/(\d+)/.exec(url) ?? [];
      const warning = describeLeftOut([...status.uncommitted, ...status.mixed]);
      await log.append(sessionId, ({ threads }) => [
        { type: "notice.added", text: `Opened a pull request: ${url}${warning ? `\n${warning}` : ""}` },
        ...(repository && number && threads.includes(threadOfBranch(branch))
          ? [{ type: "thread.followed", threadId: threadOfGitHub(repository, number) } as const]
          : []),
      ]);
      return { url, warning };
    },
  };
}

async function open(services: Services, sessionId: string): Promise<OpenedBranch> {
  const { log, environment } = services;
  const state = await services.locks.run(sessionId, async () => {
    const found = await log.recover(sessionId);
    if (!requireWorktree(found).isRemoved) return refreshWorktree(services, found);
    throw new TillerError("folderMissing", "The worktree was removed. The next turn makes it again.");
  });
  const worktree = requireWorktree(state);
  const checkout = new Checkout(environment, worktree.path);
  if ((await checkout.value(["branch", "--show-current"])) === worktree.branch) return { state, worktree, checkout };
  throw new TillerError("gitFailed", `The worktree has left its branch. Run \`git switch ${worktree.branch}\` in it.`);
}

/** The tree of the next commit, and the user's secret files that it leaves out. */
async function planCommit(
  services: Services,
  opened: OpenedBranch,
  includeMixed = false,
): Promise<{ tree: string; work: OwnWork; secrets: string[] }> {
  const work = await ownWorkOf(services, opened);
  const files = includeMixed ? work.treeWithMixed : work.tree;
  const secrets = await usersSecretsIn(services, opened, files);
  return { tree: await withEntriesOf(opened.checkout, files, "HEAD", secrets), work, secrets };
}

function describeSecrets(secrets: string[]): string | false {
  return secrets.length > 0 && `It leaves out ${namesOf(secrets)}, which you have not committed and may hold secrets.`;
}

/** What is published must be what the user has reviewed. */
function requirePublishable({ commits, uncommitted, mixed, discarded }: Status, refusal: string): void {
  if (discarded.length) {
    const reason = `the branch still has changes to ${namesOf(discarded)} that you discarded`;
    throw new TillerError("conflict", `${refusal}: ${reason}. Commit first, which takes them out.`, []);
  }
  if (!commits.length && uncommitted.length + mixed.length) {
    const reason = `none of the work is committed (${namesOf([...uncommitted, ...mixed])})`;
    throw new TillerError("conflict", `${refusal}: ${reason}. Commit first.`, []);
  }
}

function describeLeftOut(uncommitted: string[]): string | undefined {
  return uncommitted.length ? `It leaves out the uncommitted changes to ${namesOf(uncommitted)}.` : undefined;
}

function sentences(...parts: (string | false | undefined)[]): string | undefined {
  return parts.filter(Boolean).join(" ") || undefined;
}

function namesOf(paths: string[]): string {
  return firstOf(paths, 5).join(", ");
}

/** Options that make git resolve a remote's relative path from the user's checkout, and not from the worktree. */
async function remoteUrlOptions({ checkout, worktree }: OpenedBranch, remote: string): Promise<string[]> {
  const urls = await checkout.list(["remote", "get-url", "--push", "--all", "--", remote]);
  return urls
    .filter((url) => !/^(~|[^/]*:)/.test(url) && !isAbsolute(url))
    .flatMap((url) => ["-c", `url.${resolve(worktree.repository, url)}.insteadOf=${url}`]);
}

function titleOf(message: string): string {
  return message.trim().split(/\r?\n/, 1).join();
}

/** Those of `paths`, which are new on the branch, that are secret files copied from the user's checkout. */
async function usersSecretsAmong(
  services: Services,
  { state, worktree }: OpenedBranch,
  paths: string[],
): Promise<string[]> {
  const { environment } = services;
  const folders = await services.workspaces.folders(environment, [state.cwd]);
  const secrecyOf = await loadSecrecy(environment, services.files, folders);
  const secrets = [];
  for (const path of new Set(paths)) {
    const original = join(worktree.repository, path);
    if (secrecyOf(original) && (await environment.stamp({ path: original }))) secrets.push(path);
  }
  return secrets;
}

/** The user's secret files that a commit of the tree `files` would add. */
async function usersSecretsIn(services: Services, opened: OpenedBranch, files: string): Promise<string[]> {
  const changes = await opened.checkout.entriesBetween("HEAD", files);
  return usersSecretsAmong(
    services,
    opened,
    changes.flatMap(({ path, before }) => (before ? [] : path)),
  );
}

/** The agent's own `git add --all` may have committed secret files that were copied from the user's checkout. */
async function requireNoSecrets(services: Services, opened: OpenedBranch, remote: string): Promise<void> {
  const { checkout, worktree } = opened;
  const added = ["log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "--no-show-signature"];
  const unpushed = ["HEAD", "--not", worktree.start ?? "HEAD", `--remotes=${remote}`, "--"];
  const found = await usersSecretsAmong(services, opened, await checkout.list([...added, ...unpushed]));
  // A file that the agent made, and the user has applied, is the user's to publish.
  const applied = await services.store.eventsOfType(opened.state.sessionId, ["changes.applied"]);
  const secrets = found.filter((path) => !applied.some(({ paths }) => paths.includes(path)));
  if (!secrets.length) return;
  const reason = `the branch's commits include ${namesOf(secrets)} from your checkout, which may hold secrets`;
  throw new TillerError("conflict", `Nothing was pushed: ${reason}. Ask the agent to rewrite them without that.`, []);
}

async function statusOf(services: Services, opened: OpenedBranch): Promise<Status> {
  const { state, worktree, checkout } = opened;
  const { branch, start = "HEAD", startBranch } = worktree;
  const remotes = await remotesOf(checkout, worktree);
  const published =
    remotes && startBranch !== "HEAD"
      ? await checkout.list(["for-each-ref", `refs/remotes/${remotes.base}/${startBranch ?? branch}`])
      : [];
  const work = await ownWorkOf(services, opened);
  const files = work.treeWithMixed;
  const secrets = await usersSecretsIn(services, opened, files);
  const onRemote = `--remotes=${remotes?.push ?? "*"}`;
  return {
    branch,
    remote: remotes?.push ?? null,
    target: (published.length && startBranch) || null,
    uncommitted: (await checkout.pathsBetween("HEAD", work.tree)).filter((path) => !secrets.includes(path)),
    mixed: work.mixed.filter((path) => !secrets.includes(path)),
    brought: await broughtInCommits(checkout, work, ["HEAD", "--not", start, onRemote, "--"]),
    ...(await findDiscarded(services, state, checkout, { start, files, published: onRemote })),
    commits: await checkout.list(["log", "--reverse", "--format=%s", "--no-show-signature", `${start}..HEAD`]),
    unpushed: Number(await checkout.value(["rev-list", "--count", "HEAD", "--not", onRemote])),
  };
}
