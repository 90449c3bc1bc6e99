// The rules that "Always allow" offers. They apply in one project, and are as narrow as they can usefully be.

import { posix, sep } from "node:path";
import type { Rule } from "../../../shared/protocol/permissions";
import { within } from "../../platform/environment/paths";

/** Commands whose further arguments do not change what the user agreed to. Any other is allowed word for word. */
const SAFE_PREFIXES = [
  /^(npm|pnpm|yarn|bun) (test|run [\w:.-]+)(?= |$)/,
  /^git (status|diff|log|show|blame|add)(?= |$)/,
  /^(cargo|go|dotnet) (test|build|check|clippy|vet|fmt)(?= |$)/,
  /^(node --test|python3? -m (pytest|unittest)|pytest|tsc|eslint|ls|pwd|echo|wc)(?= |$)/,
];

export function suggestCommandRules(commands: string[][], project: string): Rule[] {
  const patterns = commands.map((words) => {
    const command = words.join(" ");
    const prefix = SAFE_PREFIXES.map((safe) => safe.exec(command)?.[0]).find(Boolean);

    if (prefix) return `${prefix} *`;
    // In a pattern, a star would be a wildcard and a space would not show where a word ends.
    return words.some((word) => /[*\s]|^$/.test(word)) ? undefined : command;
  });
  if (patterns.includes(undefined)) return [];
  return [...new Set(patterns)].map((pattern) => ({ toolName: "Bash", pattern, behavior: "allow", project }));
}

/** The file's folder where that is a part of the project, and otherwise the file alone. */
export function suggestPathRules(
  kind: "read" | "write",
  path: string,
  { cwd, workDir }: { cwd: string; workDir: string },
  isFileAlone = false,
): Rule[] {
  const inner = within(workDir, path);
  const literal = (inner ?? path.replaceAll(sep, "/")).replace(/[*?[\]{}()!+@|\\]/g, "\\$&");
  const folder = posix.dirname(literal);
  const inProject = folder === "." || isFileAlone ? `./${literal}` : `${folder}/**`;
  const pattern = inner === undefined ? literal : inProject;
  return [{ toolName: kind === "read" ? "Read" : "Edit", pattern, behavior: "allow", project: cwd }];
}
