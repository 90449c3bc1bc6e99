// The change as the reviewer reads it.

import { join } from "node:path";
import { firstOf } from "../../../../shared/state/wording";
import type { Checkout } from "../../../platform/environment/checkout";
import type { Target } from "./target";

const MAX_CHARACTERS = 120_000;
const MAX_NAMED_FILES = 200;
const GENERATED_FILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum)$|\.(lockb?|min\.js|min\.css|map|snap)$/;

export interface ReviewDiff {
  text: string;
  /** The files whose changes did not fit, or are generated. */
  leftOut: string[];
  /** How many changed files the model may not read. */
  hidden: number;
}

export async function diffFor(
  git: Checkout,
  { base, head }: Target,
  isReadable: (path: string) => boolean,
): Promise<ReviewDiff> {
  const compare = ["diff-tree", "-r", "-M", base, head];
  const [names, patch] = await Promise.all([
    git.text([...compare, "-z", "--name-status"]),
    git.text([...compare, "-p"]),
  ]);
  // Git prints the files in the same order in both. A change of a file's type takes two patches.
  const files = [...names.matchAll(/(R\d+\0[^\0]*|[^R])\0([^\0]*)\0/g)].flatMap(([, status = "", path = ""]) => {
    const paths = [path, ...status.split("\0").slice(1)];
    return status === "T" ? [paths, paths] : [paths];
  });
  const patches = patch.split(/^(?=diff --git )/m);
  const diff: ReviewDiff = { text: "", leftOut: [], hidden: 0 };
  files.forEach((paths, index) => {
    const [path = ""] = paths;
    const own = patches[index] ?? "";
    if (!paths.every((one) => isReadable(join(git.folder, one)))) diff.hidden++;
    else if (GENERATED_FILE.test(path) || diff.text.length + own.length > MAX_CHARACTERS) diff.leftOut.push(path);
    else diff.text += withLineNumbers(own);
  });
  return diff;
}

export function describeLeftOut({ leftOut }: ReviewDiff, { base, head }: Target): string {
  const names = firstOf(leftOut, MAX_NAMED_FILES).join(", ");
  return (
    names &&
    `These changed too, and are generated or did not fit. Read one with \`git diff ${base} ${head} -- PATH\`: ${names}`
  );
}

/** Models miscount lines from a hunk's header. */
function withLineNumbers(patch: string): string {
  let next: number | undefined;
  const lines = patch.split("\n").map((line) => {
    const start = /^@@ -\S+ \+(\d+)/.exec(line)?.[1];
    if (start) next = Number(start);
    return next !== undefined && /^[ +]/.test(line) ? `${next++}\t${line}` : line.replace(/^-(?!--)/, "\t-");
  });
  return lines.join("\n");
}
