import { createHash } from "node:crypto";
import type { ChangedFile, Hunk } from "../../../shared/protocol/diff";
import type { Checkout, TreeEntry } from "./checkout";

export interface FileChange {
  shown: ChangedFile;
  before: TreeEntry | null;
  after: TreeEntry | null;
}

/** Past this a file's lines are counted and not sent. `diff/read` still has both sides. */
const MAX_SHOWN_LINES = 5000;

/** What differs between two trees. Plumbing commands, so the user's diff settings cannot change the format. */
export async function changesBetween(checkout: Checkout, base: string, tree: string): Promise<FileChange[]> {
  if (base === tree) return [];
  const diff = ["diff-tree", "-r", "--no-renames"];
  const [raw, patch] = await Promise.all([
    checkout.text([...diff, "-z", base, tree]),
    checkout.text([...diff, "--patch", "--unified=3", base, tree]),
  ]);
  const patches = splitPatch(patch);
  const records = raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g);
  return [...records].map(([, oldMode = "", newMode = "", oldId = "", newId = "", path = ""], index) => {
    const entry = (mode: string, id: string): TreeEntry | null => (Number(mode) ? { mode, id } : null);
    return changeOf(path, entry(oldMode, oldId), entry(newMode, newId), patches[index] ?? []);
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

function changeOf(path: string, before: TreeEntry | null, after: TreeEntry | null, patch: string[]): FileChange {
  let hunks = hunksOf(patch);
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const counted = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const isRetyped = patch.lastIndexOf(patch[0] ?? "") > 0;
  if (!hunks.length || isRetyped) hunks = [{ oldStart: 0, oldLines: 0, newStart: 0, newLines: 0, lines: [] }];

  // With several hunks, each one's id has to outlive changes to the others.
  const idOf = (hunk: Omit<Hunk, "hunkId">): string => {
    const content = hunks.length > 1 ? [hunk.oldStart, hunk.lines] : after?.id;
    const identity = JSON.stringify([path, before, after?.mode, content]);
    return createHash("sha256").update(identity).digest("hex").slice(0, 16);
  };
  const shown: ChangedFile = {
    path,
    status: before ? (after ? "modified" : "deleted") : "added",
    binary: patch.some((line) => line.startsWith("Binary files ")),
    added: counted("+"),
    removed: counted("-"),
    before: before?.id ?? null,
    after: after?.id ?? null,
    hunks: hunks.map((hunk) => ({ hunkId: idOf(hunk), ...hunk, ...(lines.length > MAX_SHOWN_LINES && { lines: [] }) })),
  };
  return { shown, before, after };
}

function hunksOf(patch: string[]): Omit<Hunk, "hunkId">[] {
  const hunks: Omit<Hunk, "hunkId">[] = [];
  let open: string[] | undefined;
  for (const line of patch) {
    const header = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if (header) {
      const size = (group: number): number => Number(header[group] ?? 1);
      hunks.push({ oldStart: size(1), oldLines: size(2), newStart: size(3), newLines: size(4), lines: (open = []) });
    } else if (line.startsWith("diff --git ")) open = undefined;
    else if (line) open?.push(line);
  }
  return hunks;
}
