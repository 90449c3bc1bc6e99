import type { EditDiff } from "../protocol/approval";

/** What a call does to one file. */
export type FileDiff = Omit<EditDiff, "files"> & { deleted?: boolean; oldPath?: string };

/** In the diff of several files, each file starts with a line for its old name and one for its new name. */
const HEADER_LINES = 2;

export function filesOfDiff(diff: EditDiff): FileDiff[] {
  if (!diff.files) return [diff];
  let end = 0;
  return diff.files.map(({ lineCount, ...file }) => {
    end += HEADER_LINES + lineCount;
    return { ...file, lines: diff.lines.slice(end - lineCount, end) };
  });
}

/** The files that a patch names, for showing a call that has no diff yet. */
export function pathsInPatch(patch: unknown): string[] {
  const headers = typeof patch === "string" ? patch.matchAll(/^\*\*\* (?:Add|Update|Delete) File:(.*)$/gm) : [];
  return [...new Set([...headers].map(([, path = ""]) => path.trim()))];
}
