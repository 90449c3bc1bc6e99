import type { ChangedFile } from "../../../../shared/features/review/protocol";
import { linesOf } from "../../../core/files/lines";
import { haveLines } from "../../../core/files/merge";
import { utf16EncodingOf } from "../../../core/files/utf16";
import { FIND_RENAMES, type Checkout, type TreeEntry } from "../../../platform/environment/checkout";
import { FILE_MODES } from "../../../platform/environment/environment";
import { describeModes, hunksBetween, splitIntoBlocks, withHunkIds, type BareHunk } from "./hunks";

const MAX_OPENED_BINARY_FILES = 200;
const MAX_UTF16_BYTES = 1024 * 1024;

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
  const [entries, patch] = await Promise.all([
    checkout.entriesBetween(base, tree, { findsRenames: true }),
    checkout.text(["diff-tree", "-r", ...FIND_RENAMES, "--patch", "--unified=3", base, tree]),
  ]);
  const patches = splitPatch(patch);
  const changes = entries.map(({ path, oldPath, before, after }, index) => {
    const lines = patches[index] ?? [];
    const file = {
      path,
      oldPath,
      before: before?.id ?? null,
      after: after?.id ?? null,
      modeChange: describeModes(FILE_MODES[before?.mode ?? ""], FILE_MODES[after?.mode ?? ""]),
      binary: lines.some((line) => line.startsWith("Binary files ")),
    };
    const isRetyped = lines.lastIndexOf(lines[0] ?? "") > 0;
    return { shown: withHunkIds(file, isRetyped ? [] : hunksOf(lines)), before, after };
  });
  return withUtf16AsText(checkout, changes);
}

/** Git takes UTF-16 for binary, so Tiller compares those files itself. */
async function withUtf16AsText(checkout: Checkout, changes: TreeChange[]): Promise<TreeChange[]> {
  const entriesOf = ({ before, after }: TreeChange): TreeEntry[] => [before, after].filter((entry) => entry !== null);
  const binary = changes.filter(({ shown }) => shown.binary).slice(0, MAX_OPENED_BINARY_FILES);
  if (!binary.length) return changes;
  const input = Buffer.from(binary.flatMap((change) => entriesOf(change).map(({ id }) => `${id}\n`)).join(""));
  const sizes = await checkout.text(["cat-file", "--batch-check=%(objectname) %(objectsize)"], { input });
  const sizeOf = new Map([...sizes.matchAll(/^(\w+) (\d+)$/gm)].map(([, id, size]) => [id, Number(size)]));
  const mayBeUtf16 = ({ id }: TreeEntry): boolean => {
    const size = sizeOf.get(id) ?? Infinity;
    return size <= MAX_UTF16_BYTES && size % 2 === 0;
  };
  const opened = binary.filter((change) => entriesOf(change).every(mayBeUtf16));
  const contents = await checkout.contentsOf(
    opened.flatMap(({ before, after, shown: { path } }) => [before, after].map((entry) => ({ entry, path }))),
  );
  return changes.map((change) => {
    const at = 2 * opened.indexOf(change);
    const sides = at < 0 ? [] : contents.slice(at, at + 2);
    if (at < 0 || !haveLines(sides.filter((side) => side !== null))) return change;
    const [old = [], fresh = []] = sides.map((side) => (side ? linesOf(side.bytes) : []));
    // A file is also binary if the repository's attributes say so, and that holds.
    if (!sides.some((side) => side && utf16EncodingOf(side.bytes))) return change;
    return { ...change, shown: withHunkIds({ ...change.shown, binary: false }, hunksBetween(old, fresh)) };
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
  return hunks.flatMap(splitIntoBlocks);
}
