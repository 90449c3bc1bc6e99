// The paths that the policy treats specially.

import { join } from "node:path";
import type { SessionState } from "../../../shared/protocol/session";
import { within } from "../../platform/environment/paths";

type Isolated = Pick<SessionState, "worktree">;

export const IGNORE_FILES = [".tillerignore", ".cursorignore"];

/** A write to one of these files or folders can change what later runs without approval. */
export const CONFIGURATION = [
  ".tiller",
  ".claude",
  ".cursor",
  ".hadamard",
  ".vscode",
  ".idea",
  ".husky",
  ".gitmodules",
  ".mcp.json",
  ...IGNORE_FILES,
];

export function isConfiguration(path: string): boolean {
  return path
    .toLowerCase()
    .split(/[/\\]/)
    .some((name) => name === ".git" || CONFIGURATION.includes(name));
}

/** Writing one of these could lift a deny rule. */
export function isRuleFile(path: string): boolean {
  return /[/\\]\.(tiller|claude)([/\\]settings(\.local)?\.json)?$/i.test(path);
}

const PERSISTENT_FOLDERS = "(memory|agent-memory(-local)?|rules|agents)(?![\\w.-])";
const IN_CONFIG_FOLDER = new RegExp(
  `(\\.(tiller|hadamard|claude|cursor)|TILLER_HOME\\W{0,2})[/\\\\]+${PERSISTENT_FOLDERS}`,
  "i",
);
const IN_HOME = new RegExp(`^${PERSISTENT_FOLDERS}`, "i");

/** Whether `text`, a path or a command, names the memories, rules or agents that later sessions load. */
export function namesPersistentContext(text: string, { own }: { own: { home: string } }): boolean {
  return (
    IN_CONFIG_FOLDER.test(text) ||
    text
      .split(own.home)
      .slice(1)
      .some((rest) => IN_HOME.test(rest.slice(1)))
  );
}

/** Whether the path is Tiller's own settings or data. The worktrees, memories and rules in TILLER_HOME do not count. */
export function isTillersOwn(path: string, { own }: { own: { home: string; settingsFile: string } }): boolean {
  const inner = within(own.home, path);
  return (
    path === own.settingsFile ||
    (inner !== undefined && /^$|^(settings\.json|tiller\.db|mcp-logins|backups|daemon|versions|cache)/i.test(inner))
  );
}

/** Where a path in the user's checkout lies in the session's worktree. */
export function pathInWorktree(path: string, { worktree }: Isolated): string | undefined {
  if (!worktree || within(worktree.path, path) !== undefined) return undefined;
  const inner = within(worktree.repository, path);
  return inner === undefined ? undefined : join(worktree.path, inner);
}

/**
 * Maps a worktree's file to the same file in the user's checkout, whose rules apply to it. Any other path is returned
 * unchanged.
 */
export function pathInProject(path: string, { worktree }: Isolated): string {
  const inner = worktree ? within(worktree.path, path) : undefined;
  return worktree && inner !== undefined ? join(worktree.repository, inner) : path;
}
