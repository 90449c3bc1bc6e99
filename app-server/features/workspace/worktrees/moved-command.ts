/** Replaces the folder `from` with `to` in a command. A longer name that only starts with `from` is left alone. */
export function withFolderMoved(command: string, from: string, to: string): string {
  const escaped = from.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return command.replace(new RegExp(`${escaped}(?![\\p{L}\\p{N}_.+@-])`, "gu"), () => to);
}
