import { basename, join } from "node:path";
import { forEachChild, parse, type Command, type Redirect, type SyntaxNode, type Word } from "unbash";
import { lossesOf, lossesOfPipe, type Loss } from "./losses";
import { hasUnsafeOption, filesOf, lastProgramAt, SHELLS } from "./programs";

/** What a command line would run, as far as its syntax tells. */
export interface CommandLine {
  /** Each simple command as its words, those inside substitutions included. */
  commands: string[][];
  /** What those commands may run in turn, as with `sudo …` or `sh -c '…'`. Only restrictions look at these. */
  wrapped: string[][];
  /** Why no allow rule can cover the line, if its syntax leaves open what it does. */
  whyUnverifiable?: string;
  /** The line may run a program that its text does not name. */
  isOpaque: boolean;
  /** The line does not parse. */
  isBroken: boolean;
  /** It has a wildcard outside quotes. */
  hasGlob?: boolean;
  /** It repeats commands, so a `cd` may run any number of times. */
  hasLoop?: boolean;
  /** The files that it redirects a command's input from. */
  inputs: string[];
  /** Its words that could name files. */
  files: { name: string; isWritten: boolean }[];
  /** What it is known to delete or overwrite. */
  losses: Loss[];
}

const LITERAL_PARTS = new Set(["Literal", "SingleQuoted", "AnsiCQuoted"]);
const MAX_NESTING = 4;
const MAX_WRAPPED_WORDS = 64;
const MAX_FILES = 2000;
const MAX_FOLDERS = 8;

/** `exported` are the variables that earlier commands have left to this one. */
export function readCommandLine(source: string, depth = 0, exported = new Map<string, string>()): CommandLine {
  const line: CommandLine = {
    commands: [],
    wrapped: [],
    isOpaque: false,
    isBroken: false,
    inputs: [],
    files: [],
    losses: [],
  };
  /** Every folder that the shell may be in by now, since any `cd` may have failed or run in a subshell. */
  const folders = [""];
  /** What the variables are known to hold. A loop's variable has several values. */
  const variables = new Map([...exported].map(([name, value]) => [name, [value]]));
  let namesSeen = 0;
  const markUnverifiable = (reason: string): void => {
    line.whyUnverifiable ??= reason;
  };
  const markOpaque = (reason: string): void => {
    line.isOpaque = true;
    markUnverifiable(reason);
  };

  /** The paths that a word could stand for. */
  function namesOf(word: string): string[] {
    const name = word
      .replace(/^(--?[\w-]+=|\w+=|@)/, "")
      .replace(/^\$\{?(HOME|PWD)\}?/, (_, variable) => (variable === "HOME" ? "~" : "."));
    if (!name || name.startsWith("-") || name.includes("\n")) return [];
    // Braces multiply, so the names are counted as they are expanded.
    if (++namesSeen > 4 * MAX_FILES) {
      markOpaque("it names too many files to check");
      return [];
    }
    const [, before = "", choices = "", after = ""] = /^(.*?)\{([^{}]*,[^{}]*)\}(.*)$/.exec(name) ?? [];
    if (choices) return choices.split(",").flatMap((choice) => namesOf(before + choice + after));
    return (/^[/~]/.test(name) ? [""] : folders).map((folder) => join(folder, name));
  }

  function addFile(word: string, isWritten: boolean): void {
    if (line.files.length > MAX_FILES) return markOpaque("it names too many files to check");
    for (const name of namesOf(word)) line.files.push({ name, isWritten });
  }

  function addLoss(loss: Loss): void {
    for (const word of valuesOf(loss.name))
      if (line.losses.length <= MAX_FILES) for (const name of namesOf(word)) line.losses.push({ ...loss, name });
  }

  /** The word with its first variable replaced, if its value is known. */
  function valuesOf(word: string): string[] {
    const [reference = "", braced, bare] = /\$(?:\{(\w+)\}|(\w+))/.exec(word) ?? [];
    const values = variables.get(braced ?? bare ?? "");
    return values?.map((value) => word.replace(reference, () => value)) ?? [word];
  }

  function addCommand(command: Command): void {
    const { name, args } = command;
    if (!name) return;
    if (!isLiteral(name)) markOpaque("the program's name is computed");
    const words = wordsOf(command);
    const isComputed = [name, ...args].map((word) => word.type === "Word" && !isLiteral(word, true));
    line.commands.push(words);
    if (hasUnsafeOption(words)) markUnverifiable("an option makes it write or run something");
    if (isComputed.includes(true)) markUnverifiable("an argument is computed");
    if (words.length > MAX_WRAPPED_WORDS && lastProgramAt(words.slice(0, MAX_WRAPPED_WORDS)) >= MAX_WRAPPED_WORDS)
      return markOpaque("it runs other commands");

    for (const file of filesOf(words)) addFile(file.name, file.isWritten);
    lossesOf(words).forEach(addLoss);
    const [, target] = words;
    if (/^(cd|pushd)$/.test(name.value) && target) {
      folders.push(...(/^[/~]/.test(target) ? [target] : folders.map((folder) => join(folder, target))));
      folders.splice(1, folders.length - MAX_FOLDERS);
    }
    addWrapped(words, isComputed);
  }

  function addWrapped(words: string[], isComputed: boolean[]): void {
    const last = lastProgramAt(words);
    const candidates = words.slice(0, last + 1);
    for (let start = 1; start < candidates.length; start++) line.wrapped.push(words.slice(start));
    const shellAt = candidates.findIndex((word, index) => SHELLS.has(basename(word)) && (word !== "." || index === 0));
    const running = shellAt < 0 ? candidates : words;
    if (running.some((word, index) => isComputed[index] && (shellAt >= 0 || !/^\w+=/.test(word))))
      markOpaque("it runs other commands");

    // `env -S` and `watch` take a whole line in one word.
    const scripts =
      shellAt < 0
        ? candidates.slice(1).filter((word) => /\s/.test(word) && !/^\w+=/.test(word))
        : scriptsOf(words.slice(shellAt));
    if (!scripts) return markOpaque("a shell reads its commands from its input");
    if (scripts.length && depth === MAX_NESTING) return markOpaque("it runs other commands");
    for (const script of new Set(scripts)) {
      const inner = readCommandLine(script, depth + 1);
      line.wrapped.push(...inner.commands, ...inner.wrapped);
      for (const file of inner.files) addFile(file.name, file.isWritten);
      inner.losses.forEach(addLoss);
      line.isOpaque ||= inner.isOpaque;
      line.hasGlob ||= inner.hasGlob;
    }
  }

  function visit(node: SyntaxNode): void {
    if (node.type === "Glob") line.hasGlob = true;
    if (/^(While|Until|Select|Coproc)/.test(node.type)) line.hasLoop = true;
    if (node.type === "Redirect" && node.operator === "<" && node.target) line.inputs.push(node.target.value);
    if (node.type === "Assignment" && node.value.type === "Word") variables.set(node.name, valuesOf(node.value.value));
    if (node.type === "For")
      variables.set(node.name.value, (node.wordlist ?? []).flatMap(({ value }) => valuesOf(value)).slice(0, MAX_FILES));
    if (node.type === "Pipeline") {
      const stages = node.commands.map((stage) => (stage.type === "Command" ? wordsOf(stage) : []));
      stages.flatMap((words, index) => lossesOfPipe(words, stages[index + 1] ?? [])).forEach(addLoss);
    }
    if (node.type === "Redirect" && node.target && !node.operator.startsWith("<<"))
      addFile(node.target.value, writesFile(node));
    if (node.type === "Redirect" && node.target && /^(>|>\||&>)$/.test(node.operator) && writesFile(node))
      addLoss({ name: node.target.value, kind: "overwritten" });
    if (node.type === "Script" && node.errors?.length) {
      line.isBroken = true;
      markOpaque("it does not parse");
    } else if (node.type === "Command") addCommand(node);
    else if (node.type === "Redirect" && writesFile(node)) markUnverifiable("it redirects output to a file");
    else if (node.type === "Assignment" || node.type === "For") markUnverifiable("it sets a variable");
    else if (node.type === "Function") markUnverifiable("it defines a function");
    else if (/^(Arithmetic|Test|Parameter)/.test(node.type)) markUnverifiable("it evaluates an expression");
    forEachChild(node, visit);
  }

  visit(parse(source));
  return line;
}

function wordsOf({ name, args }: Command): string[] {
  return name ? [name, ...args].map((word) => (word.type === "Word" ? word.value : word.text)) : [];
}

/**
 * The words of a shell's command that may be commands themselves. Undefined if the shell reads its commands from its
 * input.
 */
function scriptsOf([shell = "", ...args]: string[]): string[] | undefined {
  if (args.length === 1 && /^--(version|help)$/.test(args[0] ?? "")) return [];
  const scripts = args.filter((word) => !word.startsWith("-"));
  if (!scripts.length || args.some((word) => /^(-[a-z]*s[a-z]*|\/dev\/stdin)$/.test(word))) return undefined;
  if (shell === "alias") return scripts.map((word) => word.replace(/^[^=]*=/, ""));
  return shell === "eval" ? [scripts.join(" ")] : scripts;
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
  return !target || !isLiteral(target) || !/^\/dev\/(null|stdout|stderr)$/.test(target.value);
}
