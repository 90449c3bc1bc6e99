// The other way out of a worktree: a commit, a push and a pull request. They run as in the user's own terminal.

import { randomUUID } from "node:crypto";
import { isAbsolute, resolve } from "node:path";
import { requireConfirmation, TillerError } from "../../../shared/protocol/errors";
import type { Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import type { Worktree, worktreeMethods } from "../../../shared/protocol/worktree";
import { threadOfBranch, threadOfGitHub } from "../../../shared/state/threads";
import { startOf } from "../../../shared/state/wording";
import type { Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import { requireIdle } from "../../core/sessions/guards";
import { resultOf } from "../../core/tools/bash";
import { Checkout } from "../../platform/environment/checkout";
import { requireFolder } from "../../platform/environment/paths";
import { quoted } from "../../platform/environment/shell";
import { draftMessage } from "./draft";
import { requireWorktree } from "./remove";

const TIMEOUT_MS = 600_000;
const MAX_OUTPUT_CHARACTERS = 4000;

interface Opened {
  state: SessionState;
  worktree: Worktree;
  checkout: Checkout;
}

export function branchHandlers(
  services: Services,
): Omit<Pick<Handlers, keyof typeof worktreeMethods>, "worktree/remove"> {
  const { log, environments } = services;

  async function open(sessionId: string): Promise<Opened> {
    const state = await log.recover(sessionId);
    const [worktree, environment] = [requireWorktree(state), environments[state.environment]];
    if (worktree.isRemoved)
      throw new TillerError("folderMissing", "The worktree was removed. The next turn makes it again.");
    const checkout = new Checkout(environment, await requireFolder(environment, worktree.path));
    if ((await checkout.value(["branch", "--show-current"])) === worktree.branch) return { state, worktree, checkout };
    throw new TillerError(
      "gitFailed",
      `The worktree has left its branch. Run \`git switch ${worktree.branch}\` in it.`,
    );
  }

  async function run({ state, worktree }: Opened, what: string, command: string, input?: string): Promise<string> {
    const call = { callId: randomUUID(), command, input, cwd: worktree.path };
    const limits = { timeoutMs: TIMEOUT_MS, maxCharacters: MAX_OUTPUT_CHARACTERS };
    const { status, output } = resultOf(await environments[state.environment].runCommand({ ...call, ...limits }));
    if (status === "ok") return output;
    throw new TillerError("gitFailed", `${what} failed.\n${output}`);
  }

  const tell = (sessionId: string, text: string): Promise<unknown> =>
    log.append(sessionId, () => [{ type: "notice.added", text }]);

  return {
    "branch/status": async ({ sessionId }) => statusOf(await open(sessionId)),

    "branch/draft": async (params) => draftMessage(services, await open(params.sessionId), params.for),

    async "branch/commit"({ sessionId, message, confirm }) {
      const opened = await open(sessionId);
      requireConfirmation(confirm, "makes a commit");
      requireIdle(opened.state, "commit");
      await run(opened, "The commit", "git add --all && git commit --quiet --file=-", message.replace(/^\uFEFF/, ""));
      const commit = await opened.checkout.value(["rev-parse", "HEAD"]);
      await tell(
        sessionId,
        `Committed ${commit.slice(0, 7)} to ${opened.worktree.branch}: ${startOf(titleOf(message))}`,
      );
      return { commit };
    },

    async "branch/push"({ sessionId, confirm }) {
      const opened = await open(sessionId);
      requireConfirmation(confirm, "publishes the branch");
      const { remote, branch } = await statusOf(opened);
      if (!remote) throw new TillerError("gitFailed", "The repository has no remote. Add one with `git remote add`.");
      const ref = `refs/heads/${branch}`;
      const git = ["git", ...(await anchorsOf(opened, remote)).map(quoted)].join(" ");
      await run(opened, "The push", `${git} push --set-upstream -- ${quoted(remote)} ${quoted(`${ref}:${ref}`)}`);
      await tell(sessionId, `Pushed ${branch} to ${remote}.`);
      return { remote };
    },

    async "branch/pullRequest"({ sessionId, message, confirm }) {
      const opened = await open(sessionId);
      requireConfirmation(confirm, "opens a pull request");
      const { remote, branch, unpushed, target } = await statusOf(opened);
      if (!remote || unpushed)
        throw new TillerError("gitFailed", "The branch has commits that are not pushed. Push it first.");
      const options = [
        `--head=${branch}`,
        `--title=${titleOf(message)}`,
        "--body-file=-",
        ...(target ? [`--base=${target}`] : []),
      ];
      const missing =
        "command -v gh >/dev/null || { echo 'It needs the GitHub CLI, gh, which is not installed.'; exit 1; }";
      const body = message.trim().replace(/^.*\s*/, "");
      const output = await run(
        opened,
        "The pull request",
        `${missing}\ngh pr create ${options.map(quoted).join(" ")}`,
        body,
      );
      const url = output.match(/https?:\/\/\S+/g)?.at(-1) ?? "";
      const [, repository, number] = /([^/]+\/[^/]+)\/pull\/(\d+)/.exec(url) ?? [];
      await log.append(sessionId, ({ threads }) => [
        { type: "notice.added", text: `Opened a pull request: ${url}` },
        ...(repository && number && threads.includes(threadOfBranch(branch))
          ? [{ type: "thread.followed", threadId: threadOfGitHub(repository, number) } as const]
          : []),
      ]);
      return { url };
    },
  };
}

/** Options for git. A remote's relative path starts from the user's checkout, and the worktree lies elsewhere. */
async function anchorsOf({ checkout, worktree }: Opened, remote: string): Promise<string[]> {
  const urls = await checkout.list(["remote", "get-url", "--push", "--all", "--", remote]);
  return urls
    .filter((url) => !/^(~|[^/]*:)/.test(url) && !isAbsolute(url))
    .flatMap((url) => ["-c", `url.${resolve(worktree.repository, url)}.insteadOf=${url}`]);
}

function titleOf(message: string): string {
  return message.trim().split(/\r?\n/, 1).join();
}

async function statusOf({
  worktree: { branch, start = "HEAD", startBranch },
  checkout,
}: Opened): Promise<Result<"branch/status">> {
  const setting = (name: string): Promise<string> => checkout.value(["config", "--default=", "--get", name]);
  const remotes = await checkout.list(["remote"]);
  const preferred = [
    await setting("remote.pushDefault"),
    await setting(`branch.${startBranch ?? branch}.remote`),
    "origin",
  ];
  const remote = [...preferred, ...remotes].find((name) => remotes.includes(name)) ?? null;
  const published =
    remote && startBranch !== "HEAD"
      ? await checkout.list(["for-each-ref", `refs/remotes/${remote}/${startBranch ?? branch}`])
      : [];
  return {
    ...{ branch, remote, target: (published.length && startBranch) || null },
    uncommitted: await checkout.list(["diff-tree", "-r", "-z", "--name-only", "HEAD", await checkout.snapshot()]),
    commits: await checkout.list(["log", "--reverse", "--format=%s", "--no-show-signature", `${start}..HEAD`]),
    unpushed: Number(await checkout.value(["rev-list", "--count", "HEAD", "--not", `--remotes=${remote ?? "*"}`])),
  };
}
