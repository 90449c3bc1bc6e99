// An editor that was started from the desktop lacks what the user's shell sets up, so the daemon asks that shell. The
// `shell-env` library has no time limit and splits values at line breaks, which is why it is not used.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { serverLog } from "../server-log";
import { killGroup, USUAL_BASH } from "./shell";
import { parseExports } from "./shell-state/exports";

const INTERACTIVE_TIMEOUT_MS = 5000;
const FALLBACK_TIMEOUT_MS = 2000;
const MAX_PRINTED_CHARACTERS = 4_000_000;

/** These keep start-up files from updating themselves, and from starting a multiplexer in the shell's place. */
const WHILE_ASKING: NodeJS.ProcessEnv = {
  TILLER_RESOLVING_ENVIRONMENT: "1",
  VSCODE_RESOLVING_ENVIRONMENT: "1",
  DISABLE_AUTO_UPDATE: "true",
  TMUX: "/dev/null,0,0",
  STY: "none",
  ZELLIJ: "0",
};

/** These describe that one shell, or would make bash read a command differently from how the policy has read it. */
const NOT_TAKEN =
  /^(_|PWD|OLDPWD|SHLVL|PS\d|PROMPT_COMMAND|GPG_TTY|TERM|COLUMNS|LINES|CDPATH|GLOBIGNORE|SHELLOPTS|BASHOPTS|TILLER_\w+)$/;

/** Returns `variables` as they are if the shell does not answer. */
export async function withLoginVariables(variables: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
  const { SHELL: shell } = variables;
  if (process.platform === "win32" || !shell) return variables;
  // A C shell accepts `-l` only as its sole option.
  const login = basename(shell).endsWith("csh") ? [] : ["-l"];
  const found =
    (await ask(shell, ["-i", ...login], variables, INTERACTIVE_TIMEOUT_MS)) ??
    (await ask(shell, login, variables, FALLBACK_TIMEOUT_MS));
  if (!found) return variables;

  const isTaken = (name: string): boolean => /^\w+$/.test(name) && !NOT_TAKEN.test(name) && !(name in WHILE_ASKING);
  // If the editor was started with a virtualenv or a conda environment active, that stays first.
  const active = ["VIRTUAL_ENV", "CONDA_PREFIX"].flatMap((name) => {
    const prefix = variables[name];
    const isOnPath = prefix && variables.PATH?.split(delimiter).includes(join(prefix, "bin"));
    return isOnPath && found.get(name) === prefix ? join(prefix, "bin") : [];
  });
  // Some systems' profiles start the PATH afresh, and what only the editor had on it must still be found.
  const lists = [...active, found.get("PATH"), variables.PATH];
  const folders = lists.flatMap((list) => list?.split(delimiter) ?? []).filter(Boolean);
  return {
    ...Object.fromEntries(Object.entries(variables).filter(([name]) => !isTaken(name))),
    ...Object.fromEntries([...found].filter(([name]) => isTaken(name))),
    PATH: [...new Set(folders)].join(delimiter),
  };
}

function ask(
  shell: string,
  options: string[],
  variables: NodeJS.ProcessEnv,
  timeoutMs: number,
): Promise<Map<string, string> | undefined> {
  const mark = randomUUID();
  // Where bash is elsewhere, it may be only on the PATH that the shell sets up.
  const bash = existsSync(USUAL_BASH) ? USUAL_BASH : "bash";
  // Every shell, fish included, can start bash with quoted arguments, and bash prints in one known format.
  const command = `${bash} --norc -c 'echo ${mark}; export -p; echo ${mark}'`;
  // In a session of its own and with no input, a start-up file that prompts finds nobody to wait for.
  const child = spawn(shell, [...options, "-c", command], {
    cwd: "/",
    env: { ...variables, ...WHILE_ASKING },
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const end = (): void => void (child.pid && killGroup(child.pid));
  process.once("exit", end);
  return new Promise((resolve) => {
    function settle(found?: Map<string, string>): void {
      clearTimeout(timer);
      process.off("exit", end);
      // A program that a start-up file has left running, such as an agent, may hold the pipe for ever.
      child.removeAllListeners("close").stdout.destroy();
      resolve(found);
    }
    function fail(reason: string): void {
      serverLog(`Cannot get the variables of \`${[shell, ...options].join(" ")}\`: ${reason}`);
      end();
      settle();
    }
    const timer = setTimeout(() => fail(`it took over ${timeoutMs / 1000} seconds.`), timeoutMs);
    let printed = "";
    child.on("error", (error) => fail(error.message)).on("close", () => fail("it ended before it ran a command."));
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      printed += text;
      const [, exports = "", rest] = printed.split(`${mark}\n`);
      if (rest !== undefined) settle(parseExports(exports));
      else if (printed.length > MAX_PRINTED_CHARACTERS) fail("it printed too much.");
    });
  });
}
