// The files that changed while a command ran, with no evidence that the command changed them.

import type { UnattributedFile } from "../../shared/protocol/file-changes";

export function groupByCommand(files: UnattributedFile[]): { command: string; children: UnattributedFile[] }[] {
  const commands = [...new Set(files.map(({ command }) => command))];
  return commands.map((command) => ({ command, children: files.filter((file) => file.command === command) }));
}
