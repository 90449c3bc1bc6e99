// Finds and runs the user's editor. This file imports no package, because it runs before any is installed.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const EDITORS = [
  { name: "VS Code", command: "code", macApp: "Visual Studio Code" },
  { name: "Cursor", command: "cursor", macApp: "Cursor" },
  { name: "VSCodium", command: "codium", macApp: "VSCodium" },
  { name: "code-server", command: "code-server" },
];

const isWindows = process.platform === "win32";

export function findProgram(name) {
  const files = isWindows ? [`${name}.cmd`, `${name}.exe`] : [name];
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.flatMap((folder) => files.map((file) => join(folder, file))).find((path) => existsSync(path));
}

/** The first editor that is installed, or the one whose command TILLER_EDITOR names. */
export function findEditor() {
  const wanted = process.env.TILLER_EDITOR;
  const found = EDITORS.filter(({ command }) => !wanted || command === wanted).map(({ name, command, macApp }) => {
    const inApp = `/Applications/${macApp}.app/Contents/Resources/app/bin/${command}`;
    return { name, isWeb: !macApp, path: findProgram(command) ?? (existsSync(inApp) ? inApp : undefined) };
  });
  return found.find(({ path }) => path);
}

export const EDITOR_COMMANDS = EDITORS.map(({ command }) => command).join(", ");

/** Returns the arguments for `spawn`. On Windows, npm and the editors are batch files, which only a shell runs. */
export function invocation(program, args, options = {}) {
  const quote = (word) => (isWindows ? `"${word}"` : word);
  return [quote(program), args.map(quote), { stdio: "inherit", shell: isWindows, ...options }];
}

/** Runs a program to completion, and exits this process if the program fails. */
export function runOrExit(program, args, options) {
  const { status, error } = spawnSync(...invocation(program, args, options));
  if (status === 0) return;
  console.error(`\n${[program, ...args].join(" ")} failed${error ? `: ${error.message}` : ". Its output is above."}`);
  process.exit(1);
}
