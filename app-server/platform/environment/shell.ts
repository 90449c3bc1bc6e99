// All that differs between systems in running a command.

import { execFile, type ChildProcess } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";

const isWindows = process.platform === "win32";

/** A command leads a process group of its own, so that its children can be ended with it. */
export const spawnOptions = { detached: !isWindows, windowsHide: true };

/** Commands are judged as bash, so they run in bash whatever the user's own shell is. */
export function findBash(variables: NodeJS.ProcessEnv): string {
  const folders = (variables.PATH ?? variables.Path ?? "").split(delimiter).filter(Boolean);
  // The bash.exe on a Windows PATH is WSL's. Git's sits beside the folder that holds git.exe.
  const candidates = isWindows
    ? folders.filter((folder) => existsSync(join(folder, "git.exe"))).map((git) => join(git, "../bin/bash.exe"))
    : ["/bin", ...folders].map((folder) => join(folder, "bash"));
  const bash = candidates.find((path) => existsSync(path));
  if (bash) return bash;
  throw new TillerError("notFound", `Commands need bash. Install ${isWindows ? "Git for Windows" : "it"} and restart.`);
}

export function killTree({ pid }: ChildProcess): void {
  if (pid === undefined) return;
  if (isWindows) return void execFile("taskkill", ["/pid", String(pid), "/t", "/f"], () => undefined);
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // The group has ended already.
  }
}
