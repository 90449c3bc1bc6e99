// All that differs between systems in running a command, and in naming a file.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";

const isWindows = process.platform === "win32";
const TASKKILL = `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\taskkill.exe`;
const MARK_VARIABLE = "TILLER_COMMAND_ID";

export const USUAL_BASH = "/bin/bash";

/** A command leads a process group of its own, so that its children can be ended with it. */
export const spawnOptions = { detached: !isWindows, windowsHide: true };

/** The approval policy parses commands as bash, so they run in bash whatever the user's own shell is. */
export function findBash(variables: NodeJS.ProcessEnv): string {
  const folders = pathFolders(variables);
  // The bash.exe on a Windows PATH is WSL's. Git's sits beside the folder that holds git.exe.
  const candidates = isWindows
    ? folders.filter((folder) => existsSync(join(folder, "git.exe"))).map((git) => join(git, "../bin/bash.exe"))
    : [USUAL_BASH, ...folders.map((folder) => join(folder, "bash"))];
  const bash = candidates.find((path) => existsSync(path));
  if (bash) return bash;
  throw new TillerError("notFound", `Commands need bash. Install ${isWindows ? "Git for Windows" : "it"} and restart.`);
}

/** Given a bare name, Windows looks first in the working folder, where a project could keep a `git.exe` of its own. */
export function findProgram(
  name: string,
  variables: NodeJS.ProcessEnv,
  { endings = [".exe"], platform = process.platform } = {},
): string | undefined {
  if (platform !== "win32" || /[/\\]/.test(name)) return name;
  const files = endings.some((ending) => name.toLowerCase().endsWith(ending))
    ? [name]
    : endings.map((ending) => name + ending);
  const candidates = pathFolders(variables).flatMap((folder) => files.map((file) => join(folder, file)));
  return candidates.find((path) => existsSync(path));
}

function pathFolders(variables: NodeJS.ProcessEnv): string[] {
  return (variables.PATH ?? variables.Path ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
}

export function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** Rewrites cmd's `2>nul`. Git Bash would treat `nul` as a file name, and create a file that Windows cannot delete. */
export function forThisSystem(command: string, platform = process.platform): string {
  return platform === "win32" ? command.replace(/(>\s*)nul(?=$|[\s;&|)])/gi, "$1/dev/null") : command;
}

/** A model that has seen Git Bash's output writes `/c/Users` for `C:/Users`. `join` may have made those backslashes. */
export function nativePath(path: string, platform = process.platform): string {
  return platform === "win32"
    ? path.replace(/^[/\\]([a-z])([/\\]|$)/i, (_, drive: string) => `${drive.toUpperCase()}:/`)
    : path;
}

/** Windows has no process groups, so there a command is over when its shell is. */
export async function isGroupAlive(leader: number): Promise<boolean> {
  if (isWindows || !signal(-leader, 0)) return false;
  // Zombies do not count, because a container may have no process that reaps them.
  return (await processTable()).some(({ group, isZombie }) => group === leader && !isZombie);
}

export function killGroup(leader: number): void {
  if (!isWindows) signal(-leader, "SIGKILL");
}

/** Gives each program that `command` starts a variable by which `killTree` finds it, even if it has detached itself. */
export function withCommandMark(command: string, mark: string): string {
  return process.platform === "linux" ? `export ${MARK_VARIABLE}=${mark}; ${command}` : command;
}

/** Also ends the descendants that have left the group, and those that carry the `mark`. */
export async function killTree(leader: number, mark: string): Promise<void> {
  if (isWindows) {
    await outputOf(TASKKILL, ["/pid", String(leader), "/t", "/f"], { windowsHide: true });
    return;
  }
  signal(-leader, "SIGSTOP");
  for (const pid of [-leader, ...(await processesOf(leader, mark))]) signal(pid, "SIGKILL");
}

/** A command's group, the processes that carry its `mark`, and the descendants of both. It does not work on Windows. */
export async function processesOf(leader: number, mark: string): Promise<number[]> {
  const processes = await processTable();
  // Reading a process's variables is slow, and one that is older than the command's shell cannot be the command's.
  const since = processes.find(({ pid }) => pid === leader)?.startedAt ?? 0;
  const members = processes.filter(
    ({ pid, group, startedAt }) => group === leader || (startedAt >= since && hasMark(pid, mark)),
  );
  const tree = new Set(members.map(({ pid }) => pid));
  for (const member of tree) for (const { pid, parent } of processes) if (parent === member) tree.add(pid);
  return [...tree];
}

function hasMark(pid: number, mark: string): boolean {
  try {
    return process.platform === "linux" && readFileSync(`/proc/${pid}/environ`).includes(`${MARK_VARIABLE}=${mark}\0`);
  } catch {
    // It has ended, or is another user's.
    return false;
  }
}

interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  isZombie: boolean;
  /** In clock ticks since the system started. It is known only on Linux, and is 0 elsewhere. */
  startedAt: number;
}

/** The place of the start time in a line of `statusOf`. */
const START_TIME_FIELD = 20;

/** A slim Linux image has no `ps`, and macOS no `/proc`. */
async function processTable(): Promise<ProcessInfo[]> {
  const rows =
    process.platform === "linux"
      ? readdirSync("/proc").flatMap((name) => (/^\d/.test(name) ? statusOf(name) : []))
      : (await outputOf("ps", ["-A", "-o", "pid=", "-o", "state=", "-o", "ppid=", "-o", "pgid="])).trim().split("\n");
  return rows.map((row) => {
    const fields = row.trim().split(/\s+/, START_TIME_FIELD + 1);
    const [pid, state = "", parent, group] = fields;
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      isZombie: state.startsWith("Z"),
      startedAt: Number(fields[START_TIME_FIELD] ?? 0),
    };
  });
}

/**
 * The process's status line without the program's name, which may contain anything. Empty if the process has just
 * ended.
 */
function statusOf(pid: string): string[] {
  try {
    return [readFileSync(`/proc/${pid}/stat`, "utf8").replace(/\(.*\)/s, "")];
  } catch {
    return [];
  }
}

/** Returns whether anything was there to receive it. */
function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** What a helper program printed, whether or not it succeeded. */
export async function outputOf(program: string, args: string[], options = {}): Promise<string> {
  const { execFile } = await import("node:child_process");
  return new Promise((resolve) => void execFile(program, args, options, (_, stdout) => resolve(stdout)).stdin?.end());
}
