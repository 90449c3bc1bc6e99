// The programs and options that only read. Whatever is not listed here counts as writing, so a new option of a program
// is never trusted by mistake. No listed option writes, runs a program, follows links, or takes a file's name.

/** What a command that only reads can show. */
export interface Reading {
  /** Its words that are not options. */
  operands: string[];
  /** It shows the contents of the files beneath a folder, and not only of those that it names. */
  searches?: "all" | "visible";
  /** For git: its subcommand, the folders of `-C`, and whether it can show files' contents. */
  git?: { verb: string; folders: string[]; args: string[]; showsContents: boolean };
}

interface Options {
  /** Letters that take no value. */
  short?: string;
  /** Letters that take a value, attached or as the next word. */
  valued?: string;
  /** Long options. One that ends in `=` needs a value, and one that ends in `?` may have one attached. */
  long?: string;
  /** `-5` is a count. */
  hasCount?: boolean;
  maxOperands?: number;
}

const PROGRAMS: Record<string, Options> = {
  ls: {
    short: "1aAcCdFghiklnoprRsStuUvxX",
    long: "all almost-all color? directory group-directories-first human-readable recursive sort= time-style=",
  },
  pwd: { short: "LP", maxOperands: 0 },
  cat: { short: "AbeEnstTv", long: "number show-all" },
  head: { short: "qv", valued: "cn", long: "bytes= lines=", hasCount: true },
  tail: { short: "qv", valued: "cn", long: "bytes= lines=", hasCount: true },
  wc: { short: "clLmw", long: "bytes chars lines words" },
  nl: { valued: "bnsvw" },
  tac: {},
  cut: { short: "s", valued: "bcdf", long: "delimiter= fields= complement" },
  tr: { short: "cds" },
  sort: { short: "bdfghMnrsuV", valued: "kt", long: "key= numeric-sort reverse unique" },
  // A second operand would be its output.
  uniq: { short: "cdiu", long: "count", maxOperands: 1 },
  column: { short: "t", valued: "s" },
  comm: { short: "123" },
  cmp: { short: "ls" },
  diff: { short: "bBiqsuwy", valued: "U", long: "brief color? unified?" },
  stat: { valued: "cf", long: "format=" },
  file: { short: "bi", long: "brief mime mime-type" },
  du: { short: "achkmsx", valued: "d", long: "max-depth= exclude= human-readable summarize" },
  tree: { short: "adfFhis", valued: "ILP", long: "dirsfirst gitignore noreport prune" },
  basename: { short: "a", valued: "s" },
  dirname: {},
  realpath: {},
  readlink: { short: "ef" },
  md5sum: {},
  sha1sum: {},
  sha256sum: {},
  which: { short: "a" },
  whoami: { maxOperands: 0 },
  uname: { short: "amrs", maxOperands: 0 },
  true: {},
  false: {},
  jq: { short: "cCeMnrRsS", long: "compact-output raw-output slurp sort-keys" },
  sed: { short: "nE" },
  grep: {
    short: "abcEFGhHiIlLnoPqrsvwxzZ",
    valued: "ABCem",
    long: "after-context= before-context= context= color? count exclude= exclude-dir= include= extended-regexp files-with-matches files-without-match fixed-strings ignore-case invert-match line-number max-count= no-filename only-matching recursive regexp= word-regexp",
    hasCount: true,
  },
  rg: {
    short: "0cFHiIlnNoPqsSuUvwx",
    valued: "ABCdegmMtT",
    long: "after-context= before-context= context= color= column count files files-with-matches files-without-match fixed-strings glob= iglob= heading hidden ignore-case invert-match json line-number max-columns= max-count= max-depth= multiline no-filename no-heading no-ignore no-messages only-matching regexp= smart-case sort= stats type= type-not= vimgrep word-regexp",
  },
};

const DIFF =
  "cached staged stat? numstat shortstat name-only name-status summary patch no-patch unified= word-diff? color? no-color check quiet exit-code diff-filter= find-renames? no-renames ignore-all-space ignore-space-change merge-base no-ext-diff no-textconv";
const HISTORY =
  "oneline graph decorate? no-decorate all branches? tags? remotes? format= pretty? date= abbrev-commit author= committer= grep= since= until= after= before= max-count= skip= reverse follow merges no-merges first-parent left-right count regexp-ignore-case";
const LISTING = "list sort= format= contains merged no-merged points-at=";

const GIT: Record<string, Options> = {
  status: { short: "bsuz", long: "short branch porcelain? ignored? untracked-files? long" },
  diff: { short: "bMpRswz", valued: "GSU", long: DIFF },
  log: { short: "iMpswz", valued: "GnSU", long: `${HISTORY} ${DIFF}`, hasCount: true },
  show: { short: "Mpqsw", valued: "U", long: `${HISTORY} ${DIFF}`, hasCount: true },
  blame: { short: "CelMsw", valued: "L", long: "date= line-porcelain porcelain" },
  grep: { short: "cEFhiIlLnoPvw", valued: "ABCem", long: "cached count ignore-case line-number name-only" },
  shortlog: { short: "ens", long: HISTORY },
  "rev-list": { valued: "n", long: HISTORY },
  "rev-parse": {
    short: "q",
    long: "abbrev-ref? short? show-toplevel show-prefix git-dir git-common-dir is-inside-work-tree verify quiet symbolic-full-name",
  },
  "merge-base": { long: "is-ancestor all" },
  "ls-files": { short: "cdimosz", long: "cached deleted modified others ignored stage exclude-standard error-unmatch" },
  "ls-tree": { short: "dlrt", long: "name-only full-tree" },
  "check-ignore": { short: "qv" },
  describe: { long: "always tags long abbrev=" },
  // With a name and no option that lists, these would create something.
  branch: { short: "alrv", long: `all remotes verbose show-current ${LISTING}` },
  tag: { short: "l", long: LISTING },
  remote: { short: "v", long: "verbose", maxOperands: 0 },
  "stash list": { maxOperands: 0 },
  "worktree list": { long: "porcelain", maxOperands: 0 },
};

const FIND_TESTS = /^(!|\(|\)|-(a|o|and|or|not|empty|prune|print0?|quit|executable))$/;
const FIND_TESTS_WITH_VALUE =
  /^-(i?name|i?path|i?wholename|i?regex|type|maxdepth|mindepth|size|mtime|mmin|perm|printf)$/;
/** Of sed's language, only the printing of a range of lines is known to be harmless. */
const SED_PRINT = /^((\d+|\$)(,(\d+|\$|\+\d+))?[pq];? ?)+$/;
/** These words of jq's language read the variables or other files. */
const JQ_OUTSIDE = /\b(env|ENV|import|include|modulemeta)\b/;

export function readingOf([program = "", ...args]: string[]): Reading | undefined {
  if (program === "git") return gitReading(args);
  if (program === "find") return findReading(args);
  if (program === "echo") return { operands: [] };
  if (program === "cd") return args.length === 1 && /^[^-]/.test(args[0] ?? "") ? { operands: args } : undefined;
  const parsed = Object.hasOwn(PROGRAMS, program) ? parse(args, PROGRAMS[program] ?? {}) : undefined;
  if (!parsed) return undefined;
  const { options, operands } = parsed;
  const has = (...names: string[]): boolean => names.some((name) => options.includes(name));
  const [first = "", ...rest] = operands;
  const afterPattern = has("e", "regexp", "files") ? operands : rest;
  switch (program) {
    case "sed":
      return SED_PRINT.test(first) ? { operands: rest } : undefined;
    case "jq":
      return JQ_OUTSIDE.test(first) ? undefined : { operands: rest };
    case "tr":
      return { operands: [] };
    case "grep":
      return { operands: afterPattern, searches: has("r", "recursive") ? "all" : undefined };
    case "rg": {
      const seesHidden = has("u", "hidden", "no-ignore", "g", "glob", "iglob", "t", "type");
      return { operands: afterPattern, searches: has("files") ? undefined : seesHidden ? "all" : "visible" };
    }
    default:
      return { operands, searches: program === "diff" ? "all" : undefined };
  }
}

/** `git --no-pager log` is `git log`, to a rule and to the user. */
export function withoutPager(words: string[]): string[] {
  return words[0] === "git" && /^(--no-pager|-P)$/.test(words[1] ?? "") ? words.toSpliced(1, 1) : words;
}

function gitReading(words: string[]): Reading | undefined {
  const folders: string[] = [];
  const rest = [...words];
  while (/^(--no-pager|-P|--no-optional-locks|-C)$/.test(rest[0] ?? "")) {
    if (rest.shift() === "-C") folders.push(rest.shift() ?? "");
  }
  const verb = rest.splice(0, rest[1] === "list" && /^(stash|worktree)$/.test(rest[0] ?? "") ? 2 : 1).join(" ");
  // `-uno` and `-uall` are the only short options of `status` with a value.
  const args = verb === "status" ? rest.filter((word) => !/^-u(no|all|normal)$/.test(word)) : rest;
  const parsed = Object.hasOwn(GIT, verb) ? parse(args, GIT[verb] ?? {}) : undefined;
  // A format that shows signatures runs gpg.
  if (!parsed || rest.some((word) => /%G|%\(signature/.test(word))) return undefined;
  const { options, operands } = parsed;
  const has = (pattern: RegExp): boolean => options.some((name) => pattern.test(name));
  if (/^(branch|tag)$/.test(verb) && operands.length && !has(/^(l|list|contains|merged|no-merged)$/)) return undefined;
  const asksForPatch = has(/^(p|patch|U|unified|word-diff|check)$/);
  const hasSummaryOnly = has(/^(s|no-patch|quiet|stat|numstat|shortstat|name-only|name-status)$/);
  const showsContents =
    verb === "grep" ||
    (verb === "log" && asksForPatch) ||
    (/^(diff|show)$/.test(verb) && (asksForPatch || !hasSummaryOnly));
  return { operands, git: { verb, folders, args: rest, showsContents } };
}

function findReading(args: string[]): Reading | undefined {
  const end = args.findIndex((word) => /^[-!(]/.test(word));
  if (end < 0) return { operands: args };
  for (let index = end; index < args.length; index++) {
    const word = args[index] ?? "";
    if (FIND_TESTS_WITH_VALUE.test(word)) index++;
    else if (!FIND_TESTS.test(word)) return undefined;
  }
  return { operands: args.slice(0, end) };
}

/** Undefined if an option is not listed. An abbreviated long option is not listed either. */
function parse(args: string[], known: Options): { options: string[]; operands: string[] } | undefined {
  const { short = "", valued = "", hasCount, maxOperands = Infinity } = known;
  const long = known.long?.split(" ") ?? [];
  const options: string[] = [];
  const operands: string[] = [];
  const rest = [...args];
  // An option's value must not look like an option itself, in case the program does not take it for a value.
  const skipValue = (): boolean => /^(-\d+$|[^-]|$)/.test(rest.shift() ?? "-");

  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === "--") operands.push(...rest.splice(0));
    else if (word === "-" || !word.startsWith("-")) operands.push(word);
    else if (word.startsWith("--")) {
      const [name = "", value] = word.slice(2).split("=");
      const needsValue = long.includes(`${name}=`);
      const isKnown = needsValue || long.includes(`${name}?`) || (long.includes(name) && value === undefined);
      if (!isKnown || (needsValue && value === undefined && !skipValue())) return undefined;
      options.push(name);
    } else if (!(hasCount && /^-\d+$/.test(word))) {
      const letters = word.slice(1).split("");
      const end = letters.findIndex((letter) => !short.includes(letter));
      if (end >= 0 && !valued.includes(letters[end] ?? " ")) return undefined;
      if (end === letters.length - 1 && !skipValue()) return undefined;
      options.push(...(end < 0 ? letters : letters.slice(0, end + 1)));
    }
  }
  return operands.length <= maxOperands ? { options, operands } : undefined;
}
