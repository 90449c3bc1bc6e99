// What a user needs to settle a conflict between an agent's change and their own, and the file that their choice gives.

import { isUtf8 } from "node:buffer";
import type { ConflictingFile, Resolution } from "../../../../shared/features/review/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import { truncate } from "../../../../shared/util/truncate";
import { joinLines, linesOf, mergeLines } from "../../../core/files/lines";
import { haveLines, mergeInFavourOf, withConflictMarked, type Side } from "../../../core/files/merge";
import { fromUtf16, inEncodingOf } from "../../../core/files/utf16";
import { textOf } from "../../../platform/environment/text";
import { shortHash } from "../../../platform/hash";
import { imageIdOf } from "../../../platform/store/file-images";

const MAX_MERGED_BYTES = 1024 * 1024;
const MAX_REGIONS = 20;
const MAX_REGION_LINES = 40;
const MAX_LINE_CHARACTERS = 300;
const BYTE_ORDER_MARK = Buffer.from("\uFEFF");
const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

export interface ConflictSides {
  from: Side;
  to: Side;
  user: Side;
}

export function describeSides(sides: ConflictSides, withTexts: boolean): Omit<ConflictingFile, "path" | "reason"> {
  const { from, to, user } = sides;
  const canMerge = isMergeable(sides);
  const texts = (): ConflictingFile["texts"] => ({
    base: textIn(from),
    user: textIn(user),
    agent: textIn(to),
    marked: textIn(withConflictMarked(from, to, user).content),
  });
  return {
    version: versionOf(sides),
    canMerge,
    regions: regionsOf(sides),
    ...(canMerge && withTexts && { texts: texts() }),
  };
}

/** Throws unless the sides are those for which the user has made the choice. */
export function resolve(sides: ConflictSides, { path, version, take, text = "" }: Resolution): Side {
  const { from, to, user } = sides;
  const refusal = (reason: string, next: string): TillerError =>
    new TillerError("conflict", `Nothing was applied. ${path}: ${reason}. ${next}`, [{ path, reason }]);
  if (version !== versionOf(sides)) throw refusal("it has changed since you saw the conflict", "Look at it again.");
  if (take !== "text") return mergeInFavourOf(take, from, to, user);
  if (!user || !to || !isMergeable(sides)) throw refusal("it cannot be merged as text", "Take one of the sides.");
  if (CONFLICT_MARKER.test(text) && ![user, to].some((side) => CONFLICT_MARKER.test(textIn(side))))
    throw refusal("the merged text still has conflict markers", "Resolve each conflict first.");
  const mark = BYTE_ORDER_MARK.equals(user.bytes.subarray(0, BYTE_ORDER_MARK.length)) ? "\uFEFF" : "";
  return {
    bytes: inEncodingOf(user.bytes, Buffer.from(mark + text.replace(/^\uFEFF/, ""))),
    mode: to.mode === from?.mode ? user.mode : to.mode,
  };
}

function versionOf({ from, to, user }: ConflictSides): string {
  return shortHash(JSON.stringify([from, to, user].map((side) => side && imageIdOf(side.bytes))), 32);
}

/** Text in another encoding would not survive the trip to an editor and back. */
function isMergeable({ from, to, user }: ConflictSides): boolean {
  if (!to || !user) return false;
  const sides = [from ?? to, to, user];
  return haveLines(sides) && sides.every(({ bytes }) => bytes.length <= MAX_MERGED_BYTES && isUtf8(fromUtf16(bytes)));
}

function textIn(side: Side): string {
  return side ? textOf(fromUtf16(side.bytes)) : "";
}

/** Where one side has no file, or each has made one, the whole file is the conflict. */
function regionsOf({ from, to, user }: ConflictSides): ConflictingFile["regions"] {
  if (!haveLines([from, to, user].filter((side) => side !== null))) return [];
  const [base = [], agents = [], users = []] = [from, to, user].map((side) => (side ? linesOf(side.bytes) : []));
  if (!from || !to || !user) return [{ line: 1, user: excerptOf(users), agent: excerptOf(agents) }];

  const regions = [];
  for (const region of mergeLines(base, users, agents))
    if ("ours" in region)
      regions.push({ line: region.oursAt + 1, user: excerptOf(region.ours), agent: excerptOf(region.theirs) });
  return regions.slice(0, MAX_REGIONS);
}

function excerptOf(lines: string[]): string[] {
  const shown = lines
    .slice(0, MAX_REGION_LINES)
    .map((line) => truncate(textOf(joinLines([line])).trimEnd(), MAX_LINE_CHARACTERS));
  return lines.length > shown.length ? [...shown, "…"] : shown;
}
