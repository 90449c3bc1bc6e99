// Carries changes between git trees over to real files.

import { join } from "node:path";
import PQueue from "p-queue";
import type { Side } from "../../core/files/merge";
import { merged, openFile, type Rewrite } from "../../core/files/rewrite";
import type { Checkout, TreeEntry } from "../../platform/environment/checkout";
import { FILE_MODES, type Environment } from "../../platform/environment/environment";
import { byteString } from "../../platform/environment/text";
import { withHunks } from "./hunks";
import type { Chosen } from "./review";
import type { TreeChange } from "./tree-changes";

export interface Transfer {
  change: TreeChange;
  from: Side;
  to: Side;
  isWhole: boolean;
  /** The file that the change is merged into. */
  source: Rewrite;
  rewrites: Rewrite[];
}

export type Amendment = { path: string; entry: TreeEntry | null };

export const MARKERS = { user: "<<<<<<< USER", middle: "=======", agent: ">>>>>>> AGENT" };

const GIT_PROCESSES = 8;

export function planTransfers(
  environment: Environment,
  checkout: Checkout,
  folder: string,
  chosen: Chosen<TreeChange>[],
): Promise<Transfer[]> {
  async function plan({ change, hunks, rest }: Chosen<TreeChange>): Promise<Transfer> {
    const { path, oldPath } = change.shown;
    const from = await checkout.contentOf(change.before, oldPath ?? path);
    let to = await checkout.contentOf(change.after, path);
    if (from && to && rest.length) to = { ...to, bytes: withHunks(from.bytes, to.bytes, hunks) };

    const target = await openFile(environment, join(folder, path));
    const old = oldPath ? await openFile(environment, join(folder, oldPath)) : undefined;
    // The user may have made the same rename.
    const source = old && (old.before || old.conflict || !target.before) ? old : target;
    const conflict = objectionTo(change, from, to);
    const result = conflict ? { ...source, conflict } : merged(source, [{ from, to }]);
    const rewrites =
      source === target || result.conflict
        ? [result]
        : [merged(source, [{ from: source.before, to: null }]), merged(target, [{ from: null, to: result.after }])];
    return { change, from, to, isWhole: !rest.length, source, rewrites };
  }
  return new PQueue({ concurrency: GIT_PROCESSES }).addAll(chosen.map((one) => () => plan(one)));
}

function objectionTo({ before, after }: TreeChange, from: Side, to: Side): string | undefined {
  if ([before, after].some((entry) => entry && !FILE_MODES[entry.mode])) return "it is a nested repository";
  const isMarked = (side: Side): boolean =>
    Boolean(side && new RegExp(`^${MARKERS.user}$`, "m").test(byteString(side.bytes)));
  return isMarked(to) && !isMarked(from) ? "it still has conflict markers" : undefined;
}

/** The entries that give a tree the new side of a change, with this content. */
export function newSide({ shown: { path, oldPath } }: TreeChange, entry: TreeEntry | null): Amendment[] {
  return [...(oldPath ? [{ path: oldPath, entry: null }] : []), { path, entry }];
}

export function oldSide({ shown: { path, oldPath }, before }: TreeChange): Amendment[] {
  return [...(oldPath ? [{ path, entry: null }] : []), { path: oldPath ?? path, entry: before }];
}
