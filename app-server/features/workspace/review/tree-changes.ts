import type { ChangedFile } from "../../../../shared/features/review/protocol";
import type { Checkout, TreeEntry } from "../../../platform/environment/checkout";
import { FILE_MODES } from "../../../platform/environment/environment";
import { describeModes, withHunkIds, type BareHunk } from "./hunks";

export interface TreeChange {
  shown: ChangedFile;
  before: TreeEntry | null;
  after: TreeEntry | null;
}

/**
 * What differs between two trees. It uses git's plumbing commands, so that the user's diff settings cannot change the
 * format.
 */
export async function changesBetween(checkout: Checkout, base: string, tree: string): Promise<TreeChange[]> {
  if (base === tree) return [];
  const diff = ["diff-tree", "-r", "--find-renames"];
  const [raw, patch] = await Promise.all([
    checkout.text([...diff, "-z", base, tree]),
    checkout.text([...diff, "--patch", "--unified=3", base, tree]),
  ]);
  const patches = splitPatch(patch);
  const records = raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) (?:R\d+\0([^\0]*)|\w)\0([^\0]*)\0/g);
  return [...records].map(([, oldMode = "", newMode = "", oldId = "", newId = "", oldPath, path = ""], index) => {
    const entry = (mode: string, id: string): TreeEntry | null => (Number(mode) ? { mode, id } : null);
    const before = entry(oldMode, oldId);
    const after = entry(newMode, newId);
    const lines = patches[index] ?? [];
    const file = {
      path,
      oldPath,
      before: before?.id ?? null,
      after: after?.id ?? null,
      modeChange: describeModes(FILE_MODES[oldMode], FILE_MODES[newMode]),
      binary: lines.some((line) => line.startsWith("Binary files ")),
    };
    const isRetyped = lines.lastIndexOf(lines[0] ?? "") > 0;
    return { shown: withHunkIds(file, isRetyped ? [] : hunksOf(lines)), before, after };
  });
}

/** Each file's lines, in git's order. A file that became a link is printed twice under one header. */
function splitPatch(patch: string): string[][] {
  const files: string[][] = [];
  for (const line of patch.split("\n")) {
    if (line.startsWith("diff --git ") && line !== files.at(-1)?.[0]) files.push([]);
    files.at(-1)?.push(line);
  }
  return files;
}

function hunksOf(patch: string[]): BareHunk[] {
  const hunks: BareHunk[] = [];
  for (const line of patch) {
    const header = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const size = (group: number): number => Number(header?.[group] ?? 1);
    if (header) hunks.push({ oldStart: size(1), oldLines: size(2), newStart: size(3), newLines: size(4), lines: [] });
    else if (line) hunks.at(-1)?.lines.push(line);
  }
  return hunks;
}
