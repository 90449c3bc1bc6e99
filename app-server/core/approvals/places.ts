// The paths that the policy treats apart.

import { join } from "node:path";
import type { SessionState } from "../../../shared/protocol/session";
import { within } from "../../platform/environment/paths";

type Isolated = Pick<SessionState, "worktree">;

export const IGNORE_FILES = [".tillerignore", ".cursorignore"];

/** Writing in these changes what later runs without asking. */
export const CONFIGURATION = [
  ".tiller",
  ".claude",
  ".cursor",
  ".hadamard",
  ".vscode",
  ".husky",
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

const LASTING = "(memory|agent-memory(-local)?|rules|agents)(?![\\w.-])";
const ON_A_SHELF = new RegExp(`(\\.(tiller|hadamard|claude|cursor)|TILLER_HOME\\W{0,2})[/\\\\]+${LASTING}`, "i");
const IN_HOME = new RegExp(`^${LASTING}`, "i");

/** Memories, rules and agents, which later sessions go by. `text` is a path, or a command that may name one. */
export function namesLastingContext(text: string, { own }: { own: { home: string } }): boolean {
  return (
    ON_A_SHELF.test(text) ||
    text
      .split(own.home)
      .slice(1)
      .some((rest) => IN_HOME.test(rest.slice(1)))
  );
}

/** All of TILLER_HOME but the folders that sessions work in, and what the user keeps there for the model. */
export function isTillersOwn(path: string, { own }: { own: { home: string; settingsFile: string } }): boolean {
  const inner = within(own.home, path);
  return (
    path === own.settingsFile ||
    (inner !== undefined && /^$|^(settings\.json|tiller\.db|mcp-logins|backups|daemon|versions|cache)/i.test(inner))
  );
}

/** Where a path in the user's checkout lies in the session's worktree. */
export function twinInWorktree(path: string, { worktree }: Isolated): string | undefined {
  if (!worktree || within(worktree.path, path) !== undefined) return undefined;
  const inner = within(worktree.repository, path);
  return inner === undefined ? undefined : join(worktree.path, inner);
}

/** A worktree's file answers to the rules for its twin in the project. Any other path is its own twin. */
export function twinInProject(path: string, { worktree }: Isolated): string {
  const inner = worktree ? within(worktree.path, path) : undefined;
  return worktree && inner !== undefined ? join(worktree.repository, inner) : path;
}
