import type { ContentChange, FileContent } from "../../platform/environment/environment";
import { isBinary } from "../../platform/environment/text";
import { joinLines, linesOf, mergeLines } from "./lines";
import { fromUtf16, utf16EncodingOf } from "./utf16";

/** One side of a change or a merge: a file's content, or null if there is no file. */
export type Side = FileContent | null;

export type Merge = { content: Side } | { conflict: string };

export interface MergeOptions {
  /** Changes to neighbouring lines merge, where git would report a conflict. */
  mayTouch?: boolean;
}

export const MARKERS = { user: "<<<<<<< USER", middle: "=======", agent: ">>>>>>> AGENT" };

/** Makes the change from `from` to `to` in the user's file, byte for byte, or says why it cannot. */
export function mergeFile(from: Side, to: Side, user: Side, options: MergeOptions = {}): Merge {
  const merge = mergeContent(from, to, user, options);
  if ("conflict" in merge || !merge.content) return merge;
  const permissions = mergePermissions(from?.permissions, to?.permissions, user?.permissions);
  return { content: { ...merge.content, permissions, folderPermissions: to?.folderPermissions } };
}

/** If both sides have changed the permissions, the file gets only those that both allow. */
function mergePermissions(from?: number, to?: number, user?: number): number | undefined {
  if (to === undefined || user === undefined) return to ?? user;
  if (to === from) return user;
  return user === from ? to : to & user;
}

function mergeContent(from: Side, to: Side, user: Side, options: MergeOptions): Merge {
  if (isSame(user, from) || isSame(user, to)) return { content: to };
  if (!from) return { conflict: "you have a different file of that name" };
  if (!user) return { conflict: "you have deleted or moved it" };
  // On Windows no file is executable.
  if (!to && from.mode === "executable" && isSame(user, { ...from, mode: "file" })) return { content: null };
  if (!to) return { conflict: "it would be deleted, and you have changed it" };

  const mode = to.mode === from.mode ? user.mode : to.mode;
  const sides = [user, from, to];
  if (sides.some((side) => side.mode === "link")) return { conflict: "you have changed it too" };
  if (hasSameBytes(from, to) || hasSameBytes(user, to)) return { content: { ...user, mode } };
  if (hasSameBytes(from, user)) return { content: { ...to, mode } };
  if (!haveLines(sides)) return { conflict: "you have changed it too" };

  const regions = mergeLines(linesOf(from.bytes), linesOf(user.bytes), linesOf(to.bytes), options);
  const firstConflict = regions.findIndex((region) => "ours" in region);
  const lines = (firstConflict < 0 ? regions : regions.slice(0, firstConflict)).flatMap((region) =>
    "lines" in region ? region.lines : [],
  );
  if (firstConflict >= 0) return { conflict: `you have changed it too, near line ${lines.length + 1}` };
  return { content: { bytes: joinLines(lines, user.bytes), mode } };
}

/** Merges what can be merged, and lets one side win each conflict. If lines cannot be merged, its whole file wins. */
export function mergeInFavourOf(
  winner: "user" | "agent",
  from: Side,
  to: Side,
  user: Side,
  options: MergeOptions = {},
): Side {
  if (!from || !to || !user || !haveLines([from, to, user])) return winner === "user" ? user : to;
  const lines = mergeLines(linesOf(from.bytes), linesOf(user.bytes), linesOf(to.bytes), options).flatMap((region) =>
    "lines" in region ? region.lines : region[winner === "user" ? "ours" : "theirs"],
  );
  return { bytes: joinLines(lines, user.bytes), mode: to.mode === from.mode ? user.mode : to.mode };
}

/**
 * Puts both sides between conflict markers. If the file cannot be merged by line, the user's side wins, so that nothing
 * of theirs is lost. The note tells the agent, in the user's voice, what the file holds.
 */
export function withConflictMarked(from: Side, to: Side, user: Side): { content: Side; note: string } {
  if (!user)
    return { content: to, note: "I deleted or moved it. Yours is still there: delete it, or move your change." };
  if (!to) return { content: user, note: "you deleted it and I changed it. Mine is there now." };
  if (!haveLines([user, to, from ?? to]))
    return { content: user, note: "we both changed it. Mine has replaced yours." };

  const ending = linesOf(user.bytes)[0]?.endsWith("\r\n") ? "\r\n" : "\n";
  const ended = (line: string): string => (line.endsWith("\n") ? line : line + ending);
  const regions = mergeLines(from ? linesOf(from.bytes) : [], linesOf(user.bytes), linesOf(to.bytes));
  const lines = regions.flatMap((region) =>
    "lines" in region
      ? region.lines
      : [MARKERS.user, ...region.ours, MARKERS.middle, ...region.theirs, MARKERS.agent].map(ended),
  );
  const mode = to.mode === from?.mode ? user.mode : to.mode;
  return {
    content: { bytes: joinLines(lines, user.bytes), mode },
    note: `my lines follow ${MARKERS.user}, and yours end at ${MARKERS.agent}.`,
  };
}

export function isSame(a: Side, b: Side): boolean {
  return a && b ? a.mode === b.mode && hasSameBytes(a, b) : a === b;
}

export function hasEffect({ before, after }: ContentChange): boolean {
  return !isSame(before, after) || differInPermissions(before, after);
}

export function differInPermissions(...sides: (Pick<FileContent, "permissions"> | null)[]): boolean {
  return new Set(sides.flatMap((side) => side?.permissions ?? [])).size > 1;
}

/** Whether these can be compared and merged by line. The lines of UTF-16 cannot be mixed with those of another encoding. */
export function haveLines(sides: FileContent[]): boolean {
  const isText = ({ bytes, mode }: FileContent): boolean => mode !== "link" && !isBinary(fromUtf16(bytes));
  return sides.every(isText) && new Set(sides.map(({ bytes }) => utf16EncodingOf(bytes))).size <= 1;
}

function hasSameBytes(a: FileContent, b: FileContent): boolean {
  return Buffer.compare(a.bytes, b.bytes) === 0;
}
