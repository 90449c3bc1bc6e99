import { homedir } from "node:os";
import { sep } from "node:path";
import picomatch from "picomatch/posix";
import { matchesWildcards } from "../../../shared/util/wildcards";
import { within } from "../../platform/environment/paths";

/** `*` is any text. A closing ` *`, or `:*` as other agents write it, also matches no arguments at all. */
export function matchesCommand(pattern: string, words: string[]): boolean {
  const command = words.join(" ").replace(/["']/g, "");
  const tidy = tidied(pattern);
  const prefix = /^(.*)[ :]\*$/.exec(tidy)?.[1];
  return [tidy, ...(prefix ? [prefix, `${prefix} *`] : [])].some((form) => matchesWildcards(form, command));
}

/** For a pattern that is itself a whole line, such as `cd app && make`. */
export function isWholeLine(pattern: string, line: string): boolean {
  return !pattern.includes("*") && pattern.trim() === line.trim();
}

/** Words are compared without their quotes. */
function tidied(pattern: string): string {
  return pattern.trim().replace(/["']/g, "").replace(/\s+/g, " ");
}

/**
 * Escapes parentheses, which are literal in a path such as Next.js's `app/(shop)`. An extglob such as `@(a|b)` is left
 * alone.
 */
export function withPlainParentheses(glob: string): string {
  return /[@!+]\(.*\|/.test(glob) ? glob : glob.replace(/(?<!\\)[()]/g, "\\$&");
}

/** Matches one file name against a shell glob with `*`, `?` and `[…]`, without backtracking. */
export function shellMatcher(glob: string): (name: string) => boolean {
  const steps = (glob.match(/\[[!^]?\]?(?:\[:\w{1,9}:\]|[^[\]]){0,99}\]|./gsu) ?? []).map((step) => {
    if (step === "*") return undefined;
    if (/^\[./s.test(step)) return picomatch(step, { dot: true, posix: true });
    return (character: string): boolean => step === "?" || step === character;
  });
  return (name) => {
    const characters = [...name];
    // Each place in the name at which the steps so far can have ended.
    let ends = [0];
    for (const step of steps) {
      const [first] = ends;
      if (first === undefined) return false;
      ends = step
        ? ends.flatMap((at) => (at < characters.length && step(characters[at] ?? "") ? at + 1 : []))
        : Array.from({ length: characters.length - first + 1 }, (_, offset) => first + offset);
    }
    return ends.includes(characters.length);
  };
}

const matchers = new Map<string, (path: string) => boolean>();

/**
 * A glob as in `.gitignore`: from one of `bases`, at any depth if it has no slash, and with all that is beneath a
 * folder. A restriction holds in any letter case.
 */
export function matchesPath(
  pattern: string,
  path: string,
  { bases, isRestriction, reachesOutside }: { bases: string[]; isRestriction: boolean; reachesOutside: boolean },
): boolean {
  const slashed = (text: string): string => text.replaceAll(sep, "/").normalize();
  const glob = pattern
    .trim()
    .normalize()
    .replace(/^~(?=\/)/, () => slashed(homedir()))
    .replace(/(?<=.)\/$/, "");
  const key = `${isRestriction} ${glob}`;
  const anchored = withPlainParentheses(glob.includes("/") ? glob : `**/${glob}`);
  const matches =
    matchers.get(key) ?? picomatch([anchored, `${anchored}/**`], { dot: true, nonegate: true, nocase: isRestriction });
  matchers.set(key, matches);

  if (/^(\/|[A-Za-z]:\/)/.test(glob)) {
    // In a `.gitignore` a leading slash means the project's folder, so a restriction is read both ways.
    return (
      matches(slashed(path)) ||
      (isRestriction && bases.some((base) => matches(`/${slashed(within(base, path) ?? "")}`)))
    );
  }
  if (reachesOutside && matches(slashed(path).replace(/^\//, ""))) return true;
  return bases.some((base) => matches(slashed(within(base, path) ?? "")));
}
