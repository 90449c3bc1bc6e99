// What particular programs are known to delete or overwrite. A command is its words, with the quotes removed.

import { basename, join } from "node:path";
import { lastProgramAt } from "./programs";

export interface Loss {
  /** A path as the command gives it. */
  name: string;
  /**
   * `overwritten`: a file's content, through any link. `deleted`: a file, a link or a whole folder. The others are the
   * files beneath it that have that status in git, or the stashes or branches of its repository.
   */
  kind: "overwritten" | "deleted" | "modified" | "untracked" | "ignored" | "stashes" | "branches";
  /** Only files with such a name, or in a folder with one. */
  globs?: string[];
  /** The names of the `branches`. */
  branches?: string[];
}

type Rule = (operands: string[], args: string[]) => Loss[];

const as = (kind: Loss["kind"], names: string[]): Loss[] => names.map((name) => ({ name, kind }));
const has = (args: string[], option: RegExp): boolean => args.some((word) => option.test(word));
const valuesOf = (args: string[], option: RegExp): string[] =>
  args.filter((_, index) => option.test(args[index - 1] ?? ""));

const deletes: Rule = (operands) => as("deleted", operands);
const overwrites: Rule = (operands) => as("overwritten", operands);
const editsInPlace: Rule = (operands, args) => (has(args, /^-(\w*i|-i)/) ? as("overwritten", operands) : []);

/**
 * For `cp` and the like. The last operand is replaced or, if it is a folder, its entries that have the sources' names.
 */
const replaces: Rule = (operands) => {
  const target = operands.at(-1) ?? "";
  const sources = operands.slice(0, -1);
  return [
    ...as("overwritten", [target]),
    ...as(
      "deleted",
      sources.map((source) => join(target, basename(source))),
    ),
  ];
};

const RULES: Record<string, Rule | undefined> = {
  rm: deletes,
  unlink: deletes,
  rimraf: deletes,
  shred: overwrites,
  truncate: overwrites,
  sed: editsInPlace,
  perl: editsInPlace,
  cp: replaces,
  mv: replaces,
  ln: replaces,
  install: replaces,
  tee: (operands, args) => (has(args, /^(-\w*a|--append)/) ? [] : as("overwritten", operands)),
  dd: (operands) =>
    as(
      "overwritten",
      operands.filter((word) => word.startsWith("of=")),
    ),
  curl: (_, args) => as("overwritten", valuesOf(args, /^(-\w*o|--output)$/)),
  wget: (_, args) => as("overwritten", valuesOf(args, /^-\w*O$/)),
  rsync: (operands, args) => [
    ...(has(args, /^--del/) ? as("deleted", operands.slice(-1)) : replaces(operands, args)),
    ...(has(args, /^--remove-source-files$/) ? as("deleted", operands.slice(0, -1)) : []),
  ],
  find: (_, args) => ofFind(args),
  git: (_, args) => ofGit(args),
};

export function lossesOf(words: string[]): Loss[] {
  // After a wrapper such as `sudo`, several words may be the real program, so all of them are checked.
  const at = words.slice(0, lastProgramAt(words) + 1).findIndex((word) => Object.hasOwn(RULES, basename(word)));
  const [program = "", ...args] = at < 0 ? [] : words.slice(at);
  return RULES[basename(program)]?.(operandsOf(args), args) ?? [];
}

/** What one command destroys by what another pipes to it, as in `find data | xargs rm`. */
export function lossesOfPipe([source = "", ...args]: string[], [sink = "", ...rest]: string[]): Loss[] {
  const deletesInput = basename(sink) === "xargs" && rest.some((word) => /^(rm|unlink|shred)$/.test(basename(word)));
  return deletesInput && basename(source) === "find" ? ofFind([...args, "-delete"]) : [];
}

/** An operand that begins with a dash gets the prefix `./`, so that it is not taken for an option later. */
function operandsOf(args: string[]): string[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const literal = args.slice(end + 1).map((word) => (word.startsWith("-") ? `./${word}` : word));
  return [...args.slice(0, end).filter((word) => !word.startsWith("-")), ...literal];
}

function ofFind(args: string[]): Loss[] {
  const runsRm = valuesOf(args, /^-(exec|ok)/).some((program) => /^(rm|unlink|shred)$/.test(basename(program)));
  if ((!args.includes("-delete") && !runsRm) || args.includes("-empty")) return [];
  const firstTest = args.findIndex((word) => /^[-(!]/.test(word) && !/^-[HLP]$/.test(word));
  const folders = operandsOf(args.slice(0, firstTest));
  const isNegated = args.some((word, index) => /^(!|-not)$/.test(word) && /^(-i?name|\()$/.test(args[index + 1] ?? ""));
  const globs = isNegated ? [] : valuesOf(args, /^-i?name$/);
  return (folders.length ? folders : ["."]).map((name) => ({ name, kind: "deleted", ...(globs.length && { globs }) }));
}

function ofGit(all: string[]): Loss[] {
  const verbAt = all.findIndex((word, index) => !word.startsWith("-") && !/^-[cC]$/.test(all[index - 1] ?? ""));
  const [verb = "", ...args] = all.slice(verbAt);
  const folder = valuesOf(all.slice(0, verbAt), /^-C$/).at(-1) ?? ".";
  const excluded = valuesOf(args, /^(-e|--exclude)$/);
  const operands = operandsOf(args).filter((word) => !excluded.includes(word));
  const places = operands.length ? operands.map((word) => join(folder, word)) : [folder];
  switch (verb) {
    case "clean":
      if (has(args, /^(-[a-zA-Z]*n|--dry-run)/)) return [];
      return [
        ...(has(args, /^-[a-zA-Z]*X/) ? [] : as("untracked", places)),
        ...(has(args, /^-[a-zA-Z]*[xX]/) ? as("ignored", places) : []),
      ];
    case "rm":
      return args.includes("--cached") ? [] : as("modified", places);
    case "reset":
      return args.includes("--hard") ? as("modified", [folder]) : [];
    case "restore":
      return as("modified", places);
    case "checkout":
    case "switch":
      return has(args, /^(-f|--force|--discard-changes)$/) ? as("modified", [folder]) : as("modified", places);
    case "stash":
      return /^(drop|clear)$/.test(args[0] ?? "") ? as("stashes", [folder]) : [];
    case "branch": {
      const isForced = has(args, /^(-[a-zA-Z]*[Df]|--force)/) && has(args, /^(-[a-zA-Z]*[dD]|--delete)/);
      return isForced ? [{ name: folder, kind: "branches", branches: operands }] : [];
    }
    case "worktree":
      if (args[0] !== "remove") return [];
      return (["modified", "untracked", "ignored"] as const).flatMap((kind) => as(kind, places.slice(1)));
    default:
      return [];
  }
}
