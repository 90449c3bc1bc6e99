/** A line for bash that runs the GitHub CLI, or says that it is missing. `args` must be quoted already. */
export function ghCommand(args: string): string {
  return `command -v gh >/dev/null || { echo 'It needs the GitHub CLI, gh, which is not installed.'; exit 1; }\ngh ${args}`;
}
