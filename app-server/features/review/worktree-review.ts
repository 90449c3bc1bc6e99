import type { ChangedFile } from "../../../shared/protocol/diff";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import type { Worktree } from "../../../shared/protocol/worktree";
import { carryOut, requireNoConflict } from "../../core/files/rewrite";
import type { Services } from "../../core/services";
import { Checkout } from "../../platform/environment/checkout";
import type { Environment } from "../../platform/environment/environment";
import { requireFolder } from "../../platform/environment/paths";
import { choose, describeDropped, revert, type Action, type Review, type Round } from "./review";
import { newSide, oldSide, planTransfers, withOnly, type Amendment, type Transfer } from "./transfer";
import { changesBetween, type TreeChange } from "./tree-changes";

/** A worktree's files against the tree that was last applied. */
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
    this.environment = services.environments[state.environment];
    this.checkout = new Checkout(this.environment, worktree.isRemoved ? worktree.repository : worktree.path);
  }

  async files(since?: Round): Promise<ChangedFile[]> {
    return (await this.changes(since?.tree)).map(({ shown }) => shown);
  }

  async commits(): Promise<string[]> {
    const { start, isRemoved } = this.worktree;
    return start && !isRemoved
      ? this.checkout.list(["log", "--reverse", "--format=%s", "--no-show-signature", `${start}..HEAD`])
      : [];
  }

  read(path: string, contentId: string): Promise<Uint8Array> {
    return this.checkout.blob(contentId, path);
  }

  /** How the chosen changes would go into the user's files. */
  async plan(hunkIds?: string[]): Promise<Transfer[]> {
    const repository = await requireFolder(this.environment, this.worktree.repository);
    return planTransfers(this.environment, this.checkout, repository, choose(await this.changes(), hunkIds));
  }

  async apply(hunkIds: string[] | undefined, unsavedPaths: string[]): Promise<string[]> {
    const { environment, worktree, services, state } = this;
    const transfers = await this.plan(hunkIds);
    if (!transfers.length) return [];
    const resolved = await Promise.all(
      unsavedPaths.map((path) => environment.resolve({ from: worktree.repository, path })),
    );
    const rewrites = transfers.flatMap(({ rewrites }) => rewrites);
    for (const rewrite of rewrites) {
      if (!rewrite.buffer && resolved.some(({ path }) => path === rewrite.path))
        rewrite.conflict = "it has unsaved edits in your editor";
    }
    requireNoConflict(
      rewrites,
      worktree.repository,
      "Nothing was applied.",
      "Ask the agent to update, or discard its change there.",
    );

    const base = await this.rebased(transfers.flatMap(({ change, entry }) => newSide(change, entry)));
    const undoSeq = await carryOut(services, state, rewrites, { origin: "review" });
    const paths = transfers.map(({ change }) => change.shown.path);
    await services.log.append(state.sessionId, () => [
      { type: "changes.applied", paths, base, previousBase: worktree.base, undoSeq },
    ]);
    return paths;
  }

  async discard(hunkIds: string[] | undefined): Promise<string[]> {
    const { checkout, worktree } = this;
    const tree = await this.tree();
    const chosen = choose(await changesBetween(checkout, worktree.base, tree), hunkIds);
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
    await checkout.move(await checkout.hold(worktree.branch, tree), treeAfter).catch((error: unknown) => {
      if (!isKind(error, "gitFailed") || !/not uptodate|would be overwritten/.test(error.message)) throw error;
      throw new TillerError("conflict", "Nothing was discarded: a file has just changed again. Review it again.", []);
    });
    const paths = chosen.map(({ change }) => change.shown.path);
    const dropped = describeDropped(chosen);
    await this.services.log.append(this.state.sessionId, () => [
      { type: "changes.discarded", paths, dropped, tree, treeAfter },
    ]);
    return paths;
  }

  async undo(action: Action): Promise<Draft[]> {
    const { services, state, checkout, worktree } = this;
    if (action.type === "changes.applied" && action.previousBase && action.undoSeq) {
      if (worktree.isRemoved)
        throw new TillerError(
          "folderMissing",
          "The worktree is removed, so your files hold the only copy of these changes.",
        );
      const base = await this.rebased(
        (await changesBetween(checkout, action.previousBase, action.base)).flatMap(oldSide),
      );
      await revert(services, state, worktree.repository, action.undoSeq);
      return [{ type: "worktree.updated", changes: { base } }];
    }
    if (action.type !== "changes.discarded" || !action.tree || !action.treeAfter)
      throw new TillerError("notFound", "An earlier version of Tiller did this, and kept no way back.");
    const folder = await requireFolder(this.environment, worktree.path);
    const chosen = choose(await changesBetween(checkout, action.treeAfter, action.tree), undefined);
    const rewrites = (await planTransfers(this.environment, checkout, folder, chosen)).flatMap(
      ({ rewrites }) => rewrites,
    );
    requireNoConflict(rewrites, folder, "Nothing was undone.", "Discard the later change there first.");
    await carryOut(services, state, rewrites, { origin: "review" });
    return [];
  }

  async markRound(): Promise<{ tree: string }> {
    return { tree: await this.checkout.hold(this.worktree.branch, await this.tree()) };
  }

  /** The tree to measure from next. */
  async rebased(amendments: Amendment[]): Promise<string> {
    return this.checkout.hold(this.worktree.branch, await this.checkout.amend(this.worktree.base, amendments));
  }

  /** Git lets a file that comes back push out a folder of its name, and the other way round. */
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

  private async tree(): Promise<string> {
    await requireFolder(this.environment, this.checkout.folder);
    return this.worktree.isRemoved ? this.worktree.base : this.checkout.snapshot();
  }
}
