import { homedir } from "node:os";
import { join, sep } from "node:path";
import picomatch from "picomatch/posix";
import { within } from "../../platform/environment/paths";

/** `*` is any text. A closing ` *` also matches no arguments at all, so `npm test *` covers `npm test`. */
export function matchesCommand(pattern: string, words: string[]): boolean {
  const command = words.join(" ");
  const tidy = pattern.trim().replace(/\s+/g, " ");
  if (tidy.endsWith(" *") && matchesWildcards(tidy.slice(0, -2), command)) return true;
  return matchesWildcards(tidy, command);
}

/** A single pass. A regular expression could be made to backtrack for minutes by a long command. */
function matchesWildcards(pattern: string, text: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of middle) {
    position = text.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

/**
 * A glob as in `.gitignore`: from the project's folder, at any depth if it has no slash, and with all that is
 * beneath a folder. A restriction also holds outside the project, and in any letter case.
 */
export function pathMatcher(
  pattern: string,
  { cwd, workDir }: { cwd: string; workDir: string },
  isRestriction: boolean,
): (path: string) => boolean {
  const slashed = (path: string): string => path.replaceAll(sep, "/");
  const glob = pattern
    .trim()
    .replace(/^~(?=\/)/, () => slashed(homedir()))
    .replace(/(?<=.)\/$/, "");
  const anchored = glob.includes("/") ? glob : `**/${glob}`;
  const matches = picomatch([anchored, `${anchored}/**`], { dot: true, nonegate: true, nocase: isRestriction });
  const isAbsolute = /^(\/|[A-Za-z]:\/)/.test(glob);

  return (path) => {
    const inner = within(workDir, path) ?? within(cwd, path);
    // A worktree's file answers to the rules for its twin in the project.
    if (isAbsolute) return matches(slashed(path)) || (inner !== undefined && matches(slashed(join(cwd, inner))));
    return inner === undefined ? isRestriction && matches(slashed(path).replace(/^\//, "")) : matches(inner);
  };
}
