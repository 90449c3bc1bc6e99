import { cp } from "node:fs/promises";
import { join } from "node:path";
import { installFolder } from "../../installation";

const PROGRAM = "terminal-process.cjs";
const LIBRARY = "native/node_modules";

/** The path of terminal-process.ts, for a command that sees the installation in `folder`. */
export function terminalProgramIn(folder = installFolder): string {
  return join(folder, PROGRAM);
}

/** A sandbox may not show Tiller's installation, so it gets a copy of the program in a folder that it does show. */
export async function copyTerminalProgram(folder: string): Promise<void> {
  for (const part of [LIBRARY, PROGRAM]) await cp(join(installFolder, part), join(folder, part), { recursive: true });
}
