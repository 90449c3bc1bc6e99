// Plans how to merge the changes between two git trees into real files.

import { join } from "node:path";
import PQueue from "p-queue";
import type { Hunk, Resolution } from "../../../../shared/features/review/protocol";
import { MARKERS, mergeFile, type MergeOptions, type Side } from "../../../core/files/merge";
import { fromUtf16 } from "../../../core/files/utf16";
import { mergeSteps, openerFor, type Rewrite } from "../../../core/files/rewrite";
import type { Checkout, TreeEntry } from "../../../platform/environment/checkout";
import { FILE_MODES, type Environment } from "../../../platform/environment/environment";
import { bytesOf, byteString, isBinary } from "../../../platform/environment/text";
import { resolve, type ConflictSides } from "./conflicts";
import { withHunks } from "./hunks";
import { chooseHunks, type Chosen } from "./review";
import { changesBetween, type TreeChange } from "./tree-changes";

export interface Transfer {
  change: TreeChange;
  /** The new side, with only the chosen hunks. */
  entry: TreeEntry | null;
  /** `from` and `to` are both converted to the line endings of `source`. */
  from: Side;
  to: Side;
  /** The file that the change is merged into. */
  source: Rewrite;
  rewrites: Rewrite[];
  /** Set if the change conflicts with the user's own, so that the choice of a side would settle it. */
  contested?: ConflictSides;
}

interface TransferOptions extends MergeOptions {
  resolutions?: Resolution[];
}

export type Amendment = { path: string; entry: TreeEntry | null };

const FILES_AT_ONCE = 8;

export async function planTransfers(
  environment: Environment,
  checkout: Checkout,
  folder: string,
  chosen: Chosen<TreeChange>[],
  { resolutions = [], ...options }: TransferOptions = {},
): Promise<Transfer[]> {
  const queue = new PQueue({ concurrency: FILES_AT_ONCE });
  const parts = await queue.addAll(
    chosen.map(({ change, hunks, rest }) => async () => ({
      change,
      entry: rest.length ? await withOnly(checkout, change, hunks) : change.after,
    })),
  );
  const [befores, afters] = await Promise.all([
    checkout.contentsOf(
      parts.map(({ change: { shown, before } }) => ({ path: shown.oldPath ?? shown.path, entry: before })),
    ),
    checkout.contentsOf(parts.map(({ change, entry }) => ({ path: change.shown.path, entry }))),
  ]);
  const names = chosen.flatMap(({ change: { shown } }) => [shown.path, shown.oldPath ?? shown.path]);
  const open = await openerFor(
    environment,
    names.map((name) => join(folder, name)),
  );

  async function plan({ change, entry }: Pick<Transfer, "change" | "entry">, index: number): Promise<Transfer> {
    const { path, oldPath } = change.shown;
    const target = await open(join(folder, path));
    const old = oldPath ? await open(join(folder, oldPath)) : undefined;
    // The user may have made the same rename.
    const source = old && (old.before || old.conflict || !target.before) ? old : target;
    const [from, to] = inEndingsOf(source.before, befores[index] ?? null, afters[index] ?? null);
    const conflict = whyNotTransferable(change, from, to);
    let result = conflict ? { ...source, conflict } : mergeSteps(source, [{ from, to, ...options }]);
    const isContested =
      result.conflict && !conflict && !source.conflict && "conflict" in mergeFile(from, to, source.before, options);
    const contested = isContested ? { from, to, user: source.before } : undefined;
    const resolution = resolutions.find((one) => one.path === path);
    // A resolution is checked even if the conflict has gone, since it was then made for other files than these.
    if (resolution && !conflict && !source.conflict)
      result = mergeSteps(source, [
        { from: source.before, to: resolve({ from, to, user: source.before }, resolution) },
      ]);
    if (source === target || result.conflict) return { change, entry, from, to, source, rewrites: [result], contested };

    const moved = result.after && { ...result.after, permissions: source.before?.permissions };
    const arrival = mergeSteps(target, [{ from: null, to: moved }]);
    const rewrites = [mergeSteps(source, [{ from: source.before, to: null }]), arrival];
    return { change, entry, to, rewrites, ...(arrival.conflict ? { from: null, source: target } : { from, source }) };
  }
  return queue.addAll(parts.map((part, index) => () => plan(part, index)));
}

/** The rewrites that make the change from one tree to another in the files of `folder`. */
export async function rewritesBetween(
  environment: Environment,
  checkout: Checkout,
  folder: string,
  from: string,
  to: string,
  options?: MergeOptions,
): Promise<Rewrite[]> {
  const chosen = chooseHunks(await changesBetween(checkout, from, to), undefined);
  return (await planTransfers(environment, checkout, folder, chosen, options)).flatMap(({ rewrites }) => rewrites);
}

/**
 * Copies a new file's permissions from the worktree. Git records only the executable bit, and a private file must stay
 * private.
 */
export async function takePermissions(
  environment: Environment,
  rewrite: Rewrite,
  worktree: string,
  name: string,
): Promise<void> {
  if (rewrite.before || !rewrite.after || rewrite.after.permissions !== undefined) return;
  const own = await environment.readFile({ path: join(worktree, name) }).catch(() => null);
  const folderPermissions = own?.folderPermissions?.slice(0, name.split("/").length - 1);
  rewrite.after = { ...rewrite.after, permissions: own?.permissions, folderPermissions };
}

/** The new side of a change, with only these of its hunks. */
export async function withOnly(
  checkout: Checkout,
  { before, after }: TreeChange,
  hunks: Hunk[],
): Promise<TreeEntry | null> {
  return before && after && checkout.combine(before, after, (from, to) => withHunks(from, to, hunks));
}

/** Where git converts line endings, the user's file may have either kind and still be unchanged. */
export function inEndingsOf(user: Side, from: Side, to: Side): [Side, Side] {
  function endingOf(side: Side): string | undefined {
    const endings = new Set(
      side && side.mode !== "link" && !isBinary(side.bytes) ? byteString(side.bytes).match(/\r?\n/g) : [],
    );
    return endings.size === 1 ? [...endings][0] : undefined;
  }
  const wanted = endingOf(user);
  const given = endingOf(from);
  if (!wanted || !given || wanted === given || (to && endingOf(to) !== given)) return [from, to];
  const converted = (side: Side): Side =>
    side && { ...side, bytes: bytesOf(byteString(side.bytes).replaceAll(given, wanted)) };
  return [converted(from), converted(to)];
}

function whyNotTransferable({ shown, before, after }: TreeChange, from: Side, to: Side): string | undefined {
  if ([shown.path, shown.oldPath].join().includes("\uFFFD")) return "its name is not UTF-8";
  if ([before, after].some((entry) => entry && !FILE_MODES[entry.mode])) return "it is a nested repository";
  const isMarked = (side: Side): boolean =>
    Boolean(side && new RegExp(`^${MARKERS.user}$`, "m").test(byteString(fromUtf16(side.bytes))));
  return isMarked(to) && !isMarked(from) ? "it still has conflict markers" : undefined;
}

/** The entries that give a tree the new side of a change, with this content. */
export function newSide({ shown: { path, oldPath } }: TreeChange, entry: TreeEntry | null): Amendment[] {
  return [...(oldPath ? [{ path: oldPath, entry: null }] : []), { path, entry }];
}

export function oldSide({ shown: { path, oldPath }, before }: TreeChange): Amendment[] {
  return [...(oldPath ? [{ path, entry: null }] : []), { path: oldPath ?? path, entry: before }];
}
