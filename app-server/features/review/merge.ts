import { diff3Merge } from "node-diff3";
import type { Hunk } from "../../../shared/protocol/diff";
import type { FileContent } from "../../platform/environment/environment";
import { byteString, bytesOf, isBinary, splitLines } from "../../platform/environment/text";

type Side = FileContent | null;

export type Merge = { content: Side } | { conflict: string };

/** Brings the agent's change from `base` into the user's file, byte for byte, or says why it cannot. */
export function mergeFile(base: Side, user: Side, agent: Side): Merge {
  if (isSame(user, base) || isSame(user, agent)) return { content: agent };
  if (!base) return { conflict: "you have a different file of that name" };
  if (!user) return { conflict: "you do not have this file" };
  if (!agent) return { conflict: "you changed it, and the agent deleted it" };

  const mode = agent.mode === base.mode ? user.mode : agent.mode;
  const sides = [user, base, agent];
  if (sides.some((side) => side.mode === "link" || isBinary(side.bytes))) return { conflict: "you both changed it" };
  const [ours = [], original = [], theirs = []] = sides.map(({ bytes }) => linesOf(bytes));
  const regions = diff3Merge(ours, original, theirs, { excludeFalseConflicts: true });
  const clash = regions.find((region) => region.conflict)?.conflict;
  if (clash) return { conflict: `you both changed it near line ${clash.aIndex + 1}` };
  return { content: { bytes: bytesOf(regions.flatMap(({ ok }) => ok ?? []).join("")), mode } };
}

/** `before` with only these hunks of `after`. The lines are taken as bytes from the files, never from a patch. */
export function withHunks(before: Uint8Array, after: Uint8Array, hunks: Hunk[]): Uint8Array {
  const [oldLines, newLines] = [linesOf(before), linesOf(after)];
  // An empty range is numbered by the line before it.
  const indexOf = (start: number, length: number): number => (length ? start - 1 : start);
  let text = "";
  let copied = 0;
  for (const hunk of hunks) {
    const [from, newFrom] = [indexOf(hunk.oldStart, hunk.oldLines), indexOf(hunk.newStart, hunk.newLines)];
    text += oldLines.slice(copied, from).join("") + newLines.slice(newFrom, newFrom + hunk.newLines).join("");
    copied = from + hunk.oldLines;
  }
  return bytesOf(text + oldLines.slice(copied).join(""));
}

export function isSame(a: Side, b: Side): boolean {
  return a && b ? a.mode === b.mode && Buffer.compare(a.bytes, b.bytes) === 0 : a === b;
}

function linesOf(bytes: Uint8Array): string[] {
  return splitLines(byteString(bytes));
}
