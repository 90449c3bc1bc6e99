import { basename } from "node:path";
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
}

const WRAPPERS = new Set(
  "sudo doas env command builtin exec nohup setsid nice ionice time timeout stdbuf xargs find watch flock chroot npx busybox".split(
    " ",
  ),
);
const SHELLS = new Set(["sh", "bash", "dash", "zsh", "ksh", "eval", "su", "trap", "source", "."]);
/** Options with which a program that only reads comes to write, or to run another. */
const ESCAPES =
  /^(-(delete|exec|execdir|ok|okdir|fprint0?|fprintf|fls)|--(output|pre|upload-pack|receive-pack|exec|ext-diff|open-files-in-pager)(=.*)?)$/;
const LITERAL_PARTS = new Set(["Literal", "SingleQuoted", "AnsiCQuoted"]);
const MAX_NESTING = 4;
const MAX_WRAPPED_WORDS = 64;

export function readCommandLine(source: string, depth = 0): CommandLine {
  const line: CommandLine = { commands: [], wrapped: [], isOpaque: false };
  const doubt = (reason: string): void => void (line.doubt ??= reason);
  const obscure = (reason: string): void => {
    line.isOpaque = true;
    doubt(reason);
  };

  function addCommand({ name, args }: Command): void {
    if (!name) return;
    if (!isLiteral(name)) obscure("the program's name is computed");
    const words = [name, ...args].map((word) => (word.type === "Word" ? word.value : word.text));
    line.commands.push(words);
    if (words.some((word) => ESCAPES.test(word))) doubt("an option makes it write or run something");
    const isComputed = args.some((word) => word.type === "Word" && !isLiteral(word, true));
    if (isComputed) doubt("an argument is computed");
    const program = basename(name.value);
    if (!WRAPPERS.has(program) && !SHELLS.has(program)) return;

    // Where a wrapper's own options end is the wrapper's business, so every later word may be the program.
    if (isComputed || depth === MAX_NESTING || words.length > MAX_WRAPPED_WORDS)
      return obscure("it runs other commands");
    for (let start = 1; start < words.length; start++) line.wrapped.push(words.slice(start));
    const shellAt = words.findIndex((word) => SHELLS.has(basename(word)));
    const scripts = words.slice(shellAt + 1).filter((word) => !word.startsWith("-"));
    if (shellAt >= 0 && !scripts.length) obscure("a shell reads its commands from its input");
    for (const script of shellAt < 0 ? [] : scripts) {
      const inner = readCommandLine(script, depth + 1);
      line.wrapped.push(...inner.commands, ...inner.wrapped);
      line.isOpaque ||= inner.isOpaque;
    }
  }

  function visit(node: SyntaxNode): void {
    if (node.type === "Script" && node.errors?.length) obscure("it does not parse");
    else if (node.type === "Command") addCommand(node);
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
