import { join } from "node:path";
import type { ChangedFile, ConflictingFile, Resolution } from "../../../../shared/features/review/protocol";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Worktree } from "../../../../shared/protocol/worktree";
import { markBlocked, openerFor, requireNoConflict, type Rewrite } from "../../../core/files/rewrite";
import { applyRewrites } from "../../../core/files/transaction";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import { MAX_FILE_BYTES, type Environment } from "../../../platform/environment/environment";
import { displayPath, requireFolder } from "../../../platform/environment/paths";
import {
  baseWithout,
  loadBuildsOn,
  loadCatchUp,
  loadConflictAuthors,
  loadWorktreeFiles,
  requireNoRebaseOrMerge,
} from "../worktrees";
import { describeSides } from "./conflicts";
import { chooseHunks, describeDropped, revert, type Action, type ApplyChoice, type Review, type Round } from "./review";
import {
  newSide,
  oldSide,
  planTransfers,
  rewritesBetween,
  takePermissions,
  withOnly,
  type Amendment,
  type Transfer,
} from "./transfer";
import { changesBetween, type TreeChange } from "./tree-changes";

/** Reviews the difference between a worktree's files and its base, the tree that was last applied. */
export class WorktreeReview implements Review {
  readonly root: string;
  readonly environment: Environment;
  readonly checkout: Checkout;

  constructor(
    readonly services: Services,
    readonly state: SessionState,
    readonly worktree: Worktree,
  ) {
    this.root = worktree.path;
    this.environment = services.environment;
    this.checkout = new Checkout(this.environment, worktree.isRemoved ? worktree.repository : worktree.path);
  }

  async files(since?: Round): Promise<ChangedFile[]> {
    const { services, state, checkout } = this;
    const base =
      since?.tree &&
      (await (
        await loadCatchUp()
      ).caughtUpSince(services, state.sessionId, checkout, { tree: since.tree, seq: since.seq }));
    return (await this.changes(base)).map(({ shown }) => shown);
  }

  async commits(): Promise<string[]> {
    const { start, isRemoved } = this.worktree;
    return start && !isRemoved
      ? this.checkout.list(["log", "--reverse", "--format=%s", "--no-show-signature", `${start}..HEAD`])
      : [];
  }

  /** The branch that the user's folder is on. It is "HEAD" if there is none, as in a rebase. */
  async destination(): Promise<Pick<Result<"diff/apply">, "branch" | "switched">> {
    const { repository, startBranch } = this.worktree;
    const user = new Checkout(this.environment, await requireFolder(this.environment, repository));
    const branch = await user.value(["rev-parse", "--abbrev-ref", "HEAD"]).catch(() => "HEAD");
    return { branch, ...(startBranch && startBranch !== branch && { switched: { from: startBranch, to: branch } }) };
  }

  read(path: string, contentId: string): Promise<Uint8Array> {
    return this.checkout.blob(contentId, path);
  }

  /** How the chosen changes would go into the user's files. */
  async plan(hunkIds?: string[], tree?: string, resolutions?: Resolution[]): Promise<Transfer[]> {
    const repository = await requireFolder(this.environment, this.worktree.repository);
    await requireNoRebaseOrMerge(this.services, this.state, this.worktree);
    const changes = await changesBetween(this.checkout, this.worktree.base, tree ?? (await this.tree()));
    return planTransfers(this.environment, this.checkout, repository, chooseHunks(changes, hunkIds), { resolutions });
  }

  async conflicts(hunkIds: string[] | undefined, textsOf?: string): Promise<ConflictingFile[]> {
    const tree = await this.tree();
    const transfers = await this.plan(hunkIds, tree);
    const rewrites = transfers.flatMap(({ rewrites }) => rewrites);
    markBlocked(rewrites);
    await this.nameAuthors(rewrites, tree);
    return transfers.flatMap(({ change: { shown }, rewrites, contested }) => {
      const reason = rewrites.find(({ conflict }) => conflict)?.conflict;
      if (!reason) return [];
      const sides = contested ? describeSides(contested, shown.path === textsOf) : { canMerge: false, regions: [] };
      return { path: shown.path, reason, ...sides };
    });
  }

  async apply({ hunkIds, unsavedPaths = [], resolutions = [] }: ApplyChoice): Promise<Result<"diff/apply">> {
    const { environment, worktree, services, state } = this;
    const tree = await this.tree();
    const transfers = await this.plan(hunkIds, tree, resolutions);
    const paths = transfers.map(({ change }) => change.shown.path);
    const stray = resolutions.find(({ path }) => !paths.includes(path));
    if (stray)
      throw new TillerError("notFound", `${stray.path} has a resolution, but is not among the chosen changes.`);
    if (!transfers.length) return { paths: [] };
    if (worktree.buildsOn?.length) await (await loadBuildsOn()).requireDependenciesApplied(services, worktree);
    const resolved = await Promise.all(
      unsavedPaths.map((path) => environment.resolve({ from: worktree.repository, path })),
    );
    const rewrites = transfers.flatMap(({ rewrites }) => rewrites);
    for (const rewrite of rewrites) {
      if (!rewrite.buffer && resolved.some(({ path }) => path === rewrite.path))
        rewrite.conflict = "it has unsaved edits in your editor";
    }
    const nameOf = ({ path }: Rewrite): string => displayPath(worktree.repository, path);
    await this.nameAuthors(rewrites, tree);
    requireNoConflict(
      rewrites,
      worktree.repository,
      "Nothing was applied.",
      "Ask the agent to update, or discard its change there.",
    );

    const base = await this.rebased(transfers.flatMap(({ change, entry }) => newSide(change, entry)));
    for (const rewrite of rewrites) await takePermissions(environment, rewrite, worktree.path, nameOf(rewrite));
    const { branch, switched } = await this.destination();
    const { unsaved } = await applyRewrites(services, state, rewrites, {
      action: "apply",
      completion: [
        {
          type: "changes.applied",
          paths,
          base,
          previousBase: worktree.base,
          undoSeq: 0,
          switched,
          isAll: base === tree,
          ...(resolutions.length > 0 && { resolved: resolutions.map(({ path, take }) => ({ path, take })) }),
        },
      ],
      finish(completion, _, inBuffers) {
        const unsaved = inBuffers.map((rewrite) => ({ path: nameOf(rewrite), version: rewrite.version }));
        return completion.map((draft) => (unsaved.length ? { ...draft, unsaved } : draft));
      },
    });
    return { paths, branch, switched, ...(unsaved.length && { unsaved: unsaved.map(nameOf) }) };
  }

  async discard(hunkIds: string[] | undefined): Promise<string[]> {
    const { services, state, checkout, worktree } = this;
    const tree = await this.tree();
    const chosen = chooseHunks(await changesBetween(checkout, worktree.base, tree), hunkIds);
    if (!chosen.length) return [];
    const amendments: Amendment[] = [];
    for (const { change, rest } of chosen) {
      const entry = rest.length ? await withOnly(checkout, change, rest) : null;
      amendments.push(...(entry ? [{ path: change.shown.path, entry }] : oldSide(change)));
    }
    const treeAfter = await checkout.hold(
      worktree.branch,
      hunkIds ? await checkout.amend(tree, amendments) : worktree.base,
    );
    if (hunkIds) await this.requireOnly(amendments, tree, treeAfter);
    await checkout.hold(worktree.branch, tree);
    const paths = chosen.map(({ change }) => change.shown.path);
    const discarded = { type: "changes.discarded", paths, dropped: describeDropped(chosen), tree, treeAfter } as const;
    const rewrites = await this.rewritesBetween(tree, treeAfter);
    markBlocked(rewrites);
    if (rewrites.every(({ conflict }) => !conflict) && !hasLargeFile(rewrites)) {
      const completion = [{ ...discarded, undoSeq: 0 }];
      await applyRewrites(services, state, rewrites, { action: "discard", completion, dropFoldersSince: 0 });
      return paths;
    }
    const unsaved = rewrites.filter(({ buffer }) => buffer);
    requireNoConflict(unsaved, worktree.path, "Nothing was discarded.", "Save it first.");
    await this.moveWithGit(tree, treeAfter, discarded);
    return paths;
  }

  async undo(action: Action, undone: Draft): Promise<void> {
    const { services, state, checkout, worktree } = this;
    if (action.type === "changes.applied" && action.previousBase && action.undoSeq) {
      if (worktree.isRemoved)
        throw new TillerError(
          "folderMissing",
          "The worktree is removed, so your files hold the only copy of these changes.",
        );
      const base = await baseWithout(checkout, worktree, action.previousBase, action.base);
      const completion: Draft[] = [{ type: "worktree.updated", changes: { base } }, undone];
      return revert(services, state, worktree.repository, action.undoSeq, completion);
    }
    if (action.type !== "changes.discarded" || !action.tree || !action.treeAfter)
      throw new TillerError("notFound", "This cannot be undone, because no earlier state of the files was recorded.");
    if (worktree.isRemoved)
      throw new TillerError(
        "folderMissing",
        "The worktree is removed. Send a message to bring it back, and then undo.",
      );
    const folder = await requireFolder(this.environment, worktree.path);
    if (action.undoSeq) return revert(services, state, folder, action.undoSeq, [undone]);
    const rewrites = await this.rewritesBetween(action.treeAfter, action.tree);
    if (hasLargeFile(rewrites)) return this.moveWithGit(action.treeAfter, action.tree, undone);
    requireNoConflict(rewrites, folder, "Nothing was undone.", "Discard the later change there first.");
    await applyRewrites(services, state, rewrites, { action: "undo", completion: [undone] });
  }

  async markRound(): Promise<{ tree: string }> {
    return { tree: await this.checkout.hold(this.worktree.branch, await this.tree()) };
  }

  /** Returns the new base, from which later changes are measured. */
  async rebased(amendments: Amendment[]): Promise<string> {
    return this.checkout.hold(this.worktree.branch, await this.checkout.amend(this.worktree.base, amendments));
  }

  /** Adds to each conflict the tasks whose landed changes it is with. */
  private async nameAuthors(rewrites: Rewrite[], tree: string): Promise<void> {
    const conflicting = rewrites.filter(({ conflict }) => conflict);
    if (!conflicting.length) return;
    const nameOf = ({ path }: Rewrite): string => displayPath(this.worktree.repository, path);
    const { conflictAuthors, withAuthors } = await loadConflictAuthors();
    const authors = await conflictAuthors(this.services, this.state, tree, conflicting.map(nameOf));
    for (const rewrite of conflicting) rewrite.conflict &&= withAuthors(rewrite.conflict, authors.get(nameOf(rewrite)));
  }

  /** The rewrites that change the worktree's files from one tree to another. */
  private rewritesBetween(from: string, to: string): Promise<Rewrite[]> {
    return rewritesBetween(this.environment, this.checkout, this.worktree.path, from, to);
  }

  /**
   * Lets git make a change that Tiller cannot, because a file is too large or its name is not UTF-8. Git keeps both
   * trees, for an undo.
   */
  private async moveWithGit(from: string, to: string, done: Draft): Promise<void> {
    await this.checkout.move(from, to).catch((error: unknown) => {
      if (!isKind(error, "gitFailed") || !/not uptodate|would be overwritten/.test(error.message)) throw error;
      throw new TillerError("conflict", "Nothing was changed: a file has just changed again. Review it again.", []);
    });
    await this.services.log.append(this.state.sessionId, () => [done]);
  }

  /**
   * Throws if a discard would change other paths too, as git lets a restored file replace a folder of its name, and the
   * reverse.
   */
  private async requireOnly(amendments: Amendment[], tree: string, treeAfter: string): Promise<void> {
    const meant = new Set(amendments.map(({ path }) => path));
    const changed = await this.checkout.list(["diff-tree", "-r", "-z", "--name-only", tree, treeAfter]);
    const path = changed.find((one) => !meant.has(one));
    if (!path) return;
    const message = `Nothing was discarded: ${path} is in the way. Discard it first.`;
    throw new TillerError("conflict", message, [{ path, reason: "it is in the way" }]);
  }

  private async changes(base = this.worktree.base): Promise<TreeChange[]> {
    return changesBetween(this.checkout, base, await this.tree());
  }

  /** The worktree's files as the user sees them, which includes what they have typed there and not saved. */
  async tree(): Promise<string> {
    const { environment, checkout, services, worktree } = this;
    await requireFolder(environment, checkout.folder);
    const { filesOf, unsavedFilesIn } = await loadWorktreeFiles();
    const [saved, unsaved] = await Promise.all([filesOf(services, worktree), unsavedFilesIn(environment, worktree)]);
    if (!unsaved.length) return saved;
    const listed = ["ls-tree", "-z", "--name-only", saved, "--", ...unsaved.map((name) => `:(literal)${name}`)];
    const open = await openerFor(environment, []);
    const amendments: Amendment[] = [];
    for (const path of await checkout.list(listed)) {
      const { buffer, before } = await open(join(worktree.path, path));
      if (buffer) amendments.push({ path, entry: await checkout.store(before, path) });
    }
    return checkout.amend(saved, amendments);
  }
}

function hasLargeFile(rewrites: Rewrite[]): boolean {
  return rewrites.some(({ before, after }) => before?.large ?? (after?.bytes.length ?? 0) > MAX_FILE_BYTES);
}
