/** A command for another copy of the folder `from`. A path that only begins like it stays. */
export function withFolderMoved(command: string, from: string, to: string): string {
  const escaped = from.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return command.replace(new RegExp(`${escaped}(?![\\p{L}\\p{N}_.+@-])`, "gu"), () => to);
}
