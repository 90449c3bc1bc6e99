import { basename, join } from "node:path";
import { forEachChild, parse, type Command, type Redirect, type SyntaxNode, type Word } from "unbash";

/** What a command line would run, as far as its syntax tells. */
export interface CommandLine {
  /** Each simple command as its words, those inside substitutions included. */
  commands: string[][];
  /** What those commands may run in turn, as with `sudo …` or `sh -c '…'`. Only restrictions look at these. */
  wrapped: string[][];
  /** Why no allow rule can vouch for the line. */
  doubt?: string;
  /** The line may run a program that its text does not name. */
  isOpaque: boolean;
  isBroken: boolean;
  /** Its words that could name files. */
  files: { name: string; isWritten: boolean }[];
}

const WRAPPERS = new Set(
  "sudo doas env command builtin exec nohup setsid nice ionice time timeout stdbuf xargs find watch flock chroot npx busybox bunx pnpx parallel strace ltrace script unshare nsenter taskset chrt caffeinate runuser setpriv pkexec unbuffer coproc uvx".split(
    " ",
  ),
);
const SHELLS = new Set([
  "sh",
  "bash",
  "dash",
  "zsh",
  "ksh",
  "eval",
  "su",
  "trap",
  "source",
  ".",
  "fish",
  "ash",
  "alias",
]);
/** Options with which a program that only reads comes to write, or to run another. */
const ESCAPES =
  /^(-(delete|exec|execdir|ok|okdir|fprint0?|fprintf|fls)|--(output|pre|upload-pack|receive-pack|exec|ext-diff|open-files-in-pager)(=.*)?)$/;
/** Programs that change the files that they are given. */
const WRITERS = /^(rm|rmdir|mv|tee|touch|truncate|chmod|ln|unlink|shred)$/;
const MAX_FILES = 200;
const LITERAL_PARTS = new Set(["Literal", "SingleQuoted", "AnsiCQuoted"]);
const MAX_NESTING = 4;
const MAX_WRAPPED_WORDS = 64;

export function readCommandLine(source: string, depth = 0): CommandLine {
  const line: CommandLine = { commands: [], wrapped: [], isOpaque: false, isBroken: false, files: [] };
  const doubt = (reason: string): void => void (line.doubt ??= reason);
  const obscure = (reason: string): void => {
    line.isOpaque = true;
    doubt(reason);
  };

  const folders = [""];

  function addFile(word: string, isWritten: boolean): void {
    const name = word.replace(/^(--?[\w-]+=|\w+=|@)/, "").replace(/^\$\{?HOME\}?/, "~");
    if (!name || name.startsWith("-") || name.includes("\n") || line.files.length > MAX_FILES) return;
    // A `cd` may or may not hold by the time that the word is used.
    for (const folder of /^[/~]/.test(name) ? [""] : new Set(["", folders.at(-1) ?? ""]))
      line.files.push({ name: join(folder, name), isWritten });
  }

  function addCommand({ name, args }: Command): void {
    if (!name) return;
    if (!isLiteral(name)) obscure("the program's name is computed");
    const words = [name, ...args].map((word) => (word.type === "Word" ? word.value : word.text));
    line.commands.push(words);
    if (words.some((word) => ESCAPES.test(word))) doubt("an option makes it write or run something");
    const isComputed = args.some((word) => word.type === "Word" && !isLiteral(word, true));
    if (isComputed) doubt("an argument is computed");
    const program = basename(name.value);
    const writesAll =
      WRITERS.test(program) || (/^(sed|perl)$/.test(program) && words.some((word) => /^-\w*i/.test(word)));
    words
      .slice(1)
      .forEach((word, index) => addFile(word, writesAll || (program === "cp" && index === args.length - 1)));
    if (program === "cd" && words[1]) folders.push(join(folders.at(-1) ?? "", words[1]));
    const runsAnother =
      /^(exec|run|dlx|x)$/.test(words[1] ?? "") && /^(npm|pnpm|yarn|uv|poetry|bundle|pipenv)$/.test(program);
    if (runsAnother) line.wrapped.push(words.slice(words[2] === "--" ? 3 : 2));
    const isWrapper = WRAPPERS.has(program) && (program !== "find" || words.some((word) => /^-(exec|ok)/.test(word)));
    if (!isWrapper && !SHELLS.has(program)) return;

    // Where a wrapper's own options end is the wrapper's business, so every later word may be the program.
    if (isComputed || words.length > MAX_WRAPPED_WORDS || depth === MAX_NESTING) obscure("it runs other commands");
    if (depth === MAX_NESTING) return;
    for (let start = 1; start < Math.min(words.length, MAX_WRAPPED_WORDS); start++)
      line.wrapped.push(words.slice(start));
    const shellAt = words.findIndex((word, index) => SHELLS.has(basename(word)) && (word !== "." || index === 0));
    const scripts = words.slice(shellAt + 1).filter((word) => !word.startsWith("-"));
    if (shellAt >= 0 && !scripts.length) obscure("a shell reads its commands from its input");
    // `eval` joins its words, and `env -S` or `watch` take a whole line in one.
    const lines =
      shellAt < 0
        ? scripts.slice(1).filter((word) => /\s/.test(word))
        : [...scripts, ...(words[shellAt] === "eval" ? [scripts.join(" ")] : [])];
    for (const script of new Set(lines)) {
      const inner = readCommandLine(script.replace(/^\w+=/, program === "alias" ? "" : "$&"), depth + 1);
      line.files.push(...inner.files);
      line.wrapped.push(...inner.commands, ...inner.wrapped);
      line.isOpaque ||= inner.isOpaque;
    }
  }

  function visit(node: SyntaxNode): void {
    if (node.type === "Redirect" && node.target && !node.operator.startsWith("<<"))
      addFile(node.target.value, writesFile(node));
    if (node.type === "Script" && node.errors?.length) {
      line.isBroken = true;
      obscure("it does not parse");
    } else if (node.type === "Command") addCommand(node);
    else if (node.type === "Redirect" && writesFile(node)) doubt("it redirects output to a file");
    else if (node.type === "Assignment" || node.type === "For") doubt("it sets a variable");
    else if (node.type === "Function") doubt("it defines a function");
    else if (/^(Arithmetic|Test|Parameter)/.test(node.type)) doubt("it evaluates an expression");
    forEachChild(node, visit);
  }

  visit(parse(source));
  return line;
}

function isLiteral(word: Word, allowGlobs = false): boolean {
  return (word.parts ?? []).every((part) => {
    if (part.type === "DoubleQuoted") return part.parts.every(({ type }) => type === "Literal");
    return LITERAL_PARTS.has(part.type) || (allowGlobs && part.type === "Glob");
  });
}

function writesFile({ operator, target }: Redirect): boolean {
  if (operator === "<&" || operator === ">&") return !/^(\d+|-)$/.test(target?.text ?? "");
  // Bash opens a connection for these paths.
  if (operator === "<") return !target || !isLiteral(target) || /^\/dev\/(tcp|udp)\//.test(target.value);
  return target?.text !== "/dev/null";
}
