// Commits the changes of a session that works in the user's own folder. The commit is made from an index of Tiller's
// own, as `git commit PATH` makes one, so that a failure leaves the user's index and files as they were.

import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import { messageOf, requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import { ownerOf } from "../../../../shared/state/session";
import { firstOf, startOf } from "../../../../shared/state/wording";
import { mergeTrees } from "../../../core/files/merge-trees";
import type { Services } from "../../../core/services";
import { requireIdle } from "../../../core/sessions/guards";
import { toolResultOf } from "../../../core/tools/bash";
import type { PlacedEntry } from "../../../platform/environment/checkout";
import { quoted } from "../../../platform/environment/shell";
import { serverLog } from "../../../platform/server-log";
import { withLock } from "../../../platform/store/file-lock";
import { loadCommitting, type InPlaceCommits } from "../worktrees";
import { openRepository, planCommit, type CommitPlan } from "./commit-plan";
import { changeInReview, inReview } from "./methods";
import { changesBetween } from "./tree-changes";

const TIMEOUT_MS = 600_000;
const MAX_OUTPUT_CHARACTERS = 4000;

interface Planned extends CommitPlan {
  state: SessionState;
  /** What the commit is to hold. */
  tree: string;
}

export function inPlaceCommits(services: Services): InPlaceCommits {
  const { log, environment } = services;

  function plan(sessionId: string, includeMixed = false): Promise<Planned> {
    return inReview(services, sessionId, async (_, state) => {
      const found = await planCommit(services, state);
      const tree = await found.checkout.amend(found.headTree, [...found.own, ...(includeMixed ? found.mixed : [])]);
      return { ...found, state, tree };
    });
  }

  async function runCommit({ checkout, gitFolder, head, tree }: Planned, message: string): Promise<void> {
    const command = [
      `export GIT_INDEX_FILE=${quoted(`${gitFolder}/tiller-commit-index`)}`,
      // Only one commit runs at a time, so a lock on this index is left over from one that was killed.
      'rm -f "$GIT_INDEX_FILE.lock"',
      `git read-tree --reset ${tree}`,
      // On top of a later commit, this tree would undo that commit's changes.
      `{ test "$(git rev-parse --quiet --verify HEAD)" = ${quoted(head)} || { echo 'The branch has just moved. Try again.'; false; }; }`,
      "git commit --quiet --file=-",
    ].join(" && ");
    const call = { callId: randomUUID(), command, input: message.replace(/^\uFEFF/, ""), cwd: checkout.folder };
    const limits = { timeoutMs: TIMEOUT_MS, maxCharacters: MAX_OUTPUT_CHARACTERS };
    const { status, output } = toolResultOf(await environment.runCommand({ ...call, ...limits }));
    if (status !== "ok") throw new TillerError("gitFailed", `The commit failed.\n${output}`);
  }

  /** A change that is committed no longer waits for a decision. */
  function keepCommitted({ state, checkout }: Planned, paths: string[]): Promise<unknown> {
    const committed = new Set(paths.map((path) => join(checkout.folder, path)));
    return changeInReview(services, state.sessionId, async (review) => {
      const files = (await review.files()).filter(({ path }) => committed.has(resolve(review.root, path)));
      return review.apply({ hunkIds: files.flatMap(({ hunks }) => hunks.map(({ hunkId }) => hunkId)) });
    });
  }

  return {
    async "branch/status"({ sessionId }) {
      const { branch, own, mixed } = await plan(sessionId);
      const none = { brought: [], discarded: [], discardedInHistory: [], commits: [] };
      return {
        branch,
        uncommitted: pathsOf(own),
        mixed: pathsOf(mixed),
        ...none,
        remote: null,
        unpushed: 0,
        target: null,
      };
    },

    async "branch/preview"({ sessionId, includeBrought }) {
      const planned = await plan(sessionId, includeBrought);
      const { branch, checkout, headTree, tree, mixed } = planned;
      const files = (await changesBetween(checkout, headTree, tree)).map(({ shown }) => shown);
      return { branch, tree, files, mixed: pathsOf(mixed), warning: describeLeftOut(planned).join(" ") || undefined };
    },

    async "branch/draft"({ sessionId, for: purpose, includeBrought }) {
      if (purpose !== "commit")
        throw new TillerError("noWorktree", "This session works in place, so it has no branch for a pull request.");
      const { state, checkout, headTree, tree } = await plan(sessionId, includeBrought);
      return (await loadCommitting()).draftMessage(services, state, checkout, [headTree, tree], purpose);
    },

    async "branch/commit"({ sessionId: given, message, confirm, includeBrought, ifTree }) {
      const state = await log.state(ownerOf(await log.state(given)));
      requireConfirmation(confirm, "makes a commit");
      requireIdle(state, "commit");
      const { gitFolder } = await openRepository(services, state);
      return withLock(services.home, "commit", gitFolder, async () => {
        const planned = await plan(state.sessionId, includeBrought);
        const { checkout, branch, headTree, tree } = planned;
        const mixed = includeBrought ? [] : pathsOf(planned.mixed);
        (await loadCommitting()).requireAsPreviewed(tree, ifTree);
        if (tree === headTree) throw nothingToCommit(mixed);
        const index = await stagedTreeOf(planned);
        await runCommit(planned, message);

        const commit = await checkout.value(["rev-parse", "HEAD"]);
        const byHook = await checkout.pathsBetween(tree, commit);
        const warnings = [
          ...(mixed.length ? [`It leaves out ${namesOf(mixed)}, where the agent's lines and yours are mixed.`] : []),
          ...describeLeftOut(planned),
          ...(byHook.length ? [`A hook changed what was committed of ${namesOf(byHook)}.`] : []),
          ...(await catchUpIndex(planned, commit, index)),
        ];
        const done = `Committed ${commit.slice(0, 7)} to ${branch}: ${startOf(message.trim().split(/\r?\n/, 1).join())}`;
        const warning = warnings.join(" ") || undefined;
        await log.append(state.sessionId, () => [
          { type: "notice.added", text: warning ? `${done}\n${warning}` : done },
        ]);
        await keepCommitted(planned, await checkout.pathsBetween(headTree, tree)).catch((error: unknown) =>
          serverLog("Cannot mark the committed changes as kept", error),
        );
        return { commit, warning };
      });
    },
  };
}

/** Git refuses this while its index is locked or has a conflict, which is found out before anything is committed. */
function stagedTreeOf({ checkout }: Planned): Promise<string> {
  return checkout.value(["write-tree"]).catch((error: unknown) => {
    throw new TillerError("gitFailed", `Nothing was committed, because git's index is not ready. ${messageOf(error)}`);
  });
}

/**
 * Adds the commit's changes to the user's index, where they would otherwise show as staged for removal. What the user
 * has staged stays staged. Returns any warnings.
 */
async function catchUpIndex({ checkout, headTree }: Planned, commit: string, earlier: string): Promise<string[]> {
  try {
    // The user may have staged more while the hooks ran.
    const staged = await checkout.value(["write-tree"]).catch(() => earlier);
    const { tree, conflicts } = await mergeTrees(
      checkout,
      { base: headTree, user: staged, agent: commit },
      { mayTouch: true },
    );
    const kept = conflicts.map(({ path }) => path);
    const lines = (await checkout.entriesBetween(staged, tree))
      .filter(({ path }) => !kept.includes(path))
      .map(({ path, after }) => `${after?.mode ?? 0} ${after?.id ?? staged.replace(/./g, "0")}\t${path}\0`);
    await checkout.text(["update-index", "-z", "--index-info"], { input: Buffer.from(lines.join("")) });
    return kept.length ? [`Your staged version of ${namesOf(kept)} stays as it was, without these changes.`] : [];
  } catch (error) {
    return [`Git's index still has the files as they were before the commit. ${messageOf(error)}`];
  }
}

function nothingToCommit(mixed: string[]): TillerError {
  if (!mixed.length) return new TillerError("notFound", "This session has no changes that are not committed.");
  const reason = `the agent's lines and yours are mixed in ${namesOf(mixed)}`;
  return new TillerError(
    "confirmationRequired",
    `Nothing was committed: ${reason}. To commit both, pass includeBrought.`,
  );
}

function describeLeftOut({ skipped, unsaved }: CommitPlan): string[] {
  return [
    skipped.length > 0 &&
      `It leaves out what git ignores, or what is too large or too old to tell from your work: ${namesOf(skipped)}.`,
    unsaved.length > 0 && `Save ${namesOf(unsaved)}: the commit has the text from your editor.`,
  ].filter((sentence) => sentence !== false);
}

function pathsOf(entries: PlacedEntry[]): string[] {
  return entries.map(({ path }) => path);
}

function namesOf(paths: string[]): string {
  return firstOf(paths, 5).join(", ");
}
