// What is known about particular programs. A command is its words, with the quotes removed.

import { basename } from "node:path";

const setOf = (names: string): Set<string> => new Set(names.split(" "));

/** These programs run the first word that is not one of their options. */
const WRAPPERS = setOf(
  "sudo doas pkexec env command builtin exec nohup setsid nice ionice time timeout stdbuf unbuffer xargs watch strace ltrace caffeinate npx bunx pnpx uvx busybox coproc",
);
/** These programs run another, whose name could be any of their arguments. */
const LOOSE_WRAPPERS = setOf("flock chroot parallel script unshare nsenter taskset chrt runuser setpriv");
/** These programs run text as commands. */
export const SHELLS = setOf("sh bash dash ash zsh ksh fish eval su trap source . alias");
const WRITERS = setOf("rm rmdir mv mkdir tee touch truncate chmod ln unlink shred");
/** The arguments of these programs are text or task names, even if a file has the same name. */
const TAKE_NO_FILES = setOf("echo printf npm pnpm yarn make cargo mvn gradle");

/** Options with which a program that only reads comes to write, or to run another. */
const UNSAFE_SHORT_OPTIONS = /^-(delete|exec|execdir|ok|okdir|fprint0?|fprintf|fls)$/;
const UNSAFE_LONG_OPTIONS =
  "output pre upload-pack receive-pack exec ext-diff open-files-in-pager compress-program".split(" ");
/** These programs accept an abbreviated long option. */
const ABBREVIATING = setOf("sort git");

export function hasUnsafeOption([program = "", ...args]: string[]): boolean {
  const name = basename(program);
  return args.some((word) => {
    const long = /^--([^=]+)/.exec(word)?.[1];
    if (long)
      return UNSAFE_LONG_OPTIONS.some((option) => (ABBREVIATING.has(name) ? option.startsWith(long) : option === long));
    return UNSAFE_SHORT_OPTIONS.test(word) || (/^(sort|tree)$/.test(name) && /^-[a-zA-Z]*o/.test(word));
  });
}

/** The arguments that could be files, each with whether the program would change it. */
export function filesOf(words: string[]): { name: string; isWritten: boolean }[] {
  const [program = "", ...args] = words.slice(Math.min(lastProgramAt(words), words.length - 1));
  const name = basename(program);
  const writesAll = WRITERS.has(name) || (/^(sed|perl)$/.test(name) && args.some((word) => /^-(\w*i|-i)/.test(word)));
  // `find . -not -path './.git/*'` names what it leaves out.
  const isExcluded = (index: number): boolean =>
    name === "find" && /^(-not|!) -i?(path|name)$/.test(args.slice(Math.max(0, index - 2), index).join(" "));
  const given = args.length ? args.filter((_, index) => !isExcluded(index)) : words.slice(1);
  if (TAKE_NO_FILES.has(name) && args.length) return [];
  return given.map((word, index) => ({
    name: word,
    isWritten: writesAll || (name === "cp" && index === args.length - 1) || (name === "dd" && word.startsWith("of=")),
  }));
}

/** The last word that could be the program which a command really runs: 0 unless it begins with a wrapper. */
export function lastProgramAt(words: string[], from = 0): number {
  const [program = "", ...args] = words.slice(from);
  const name = basename(program);
  if (name === "command" && /^-[vV]$/.test(args[0] ?? "")) return from;
  if (LOOSE_WRAPPERS.has(name) || (name === "find" && args.some((word) => /^-(exec|ok)/.test(word))))
    return words.length;
  const runsAnother = /^(npm|pnpm|yarn|uv|poetry|bundle|pipenv)$/.test(name) && /^(exec|dlx|x)$/.test(args[0] ?? "");
  const hasRunVerb = /^(uv|poetry|pipenv)$/.test(name) && args[0] === "run";
  if (!WRAPPERS.has(name) && !runsAnother && !hasRunVerb) return from;

  // A word after an option may be that option's value, so only a word that follows no option is surely the program.
  const start = from + (WRAPPERS.has(name) ? 1 : 2);
  const isSurely = (word: string, index: number): boolean => {
    return index >= start && !/^-|^\w+=|^[\d.]+[smhd]?$|\$/.test(word) && !/^-(?!-$)/.test(words[index - 1] ?? "");
  };
  const index = words.findIndex(isSurely);
  // A word that was skipped as an option's value may really have been the program, and a wrapper itself.
  const isDoubtful = words
    .slice(start, index)
    .some((word) => WRAPPERS.has(basename(word)) || LOOSE_WRAPPERS.has(basename(word)));
  return index < 0 || isDoubtful ? words.length : lastProgramAt(words, index);
}

const READERS = setOf(
  "echo printf cat head tail ls pwd cd wc grep rg find sort cut tr diff cmp stat file du df date which whoami uname basename dirname realpath true false test [ sleep ps nl jq",
);
const GIT_READERS = setOf("status log diff show blame grep ls-files rev-parse");

/**
 * A guess that saves work, and must never be used to allow a call. It is valid only for a line without
 * `whyUnverifiable`.
 */
export function onlyReads([program = "", verb = ""]: string[]): boolean {
  return READERS.has(program) || (program === "git" && GIT_READERS.has(verb));
}
