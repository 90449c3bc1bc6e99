// The folder and the variables that carry from one of a session's commands to the next. The log has the folder and the
// names, and the environment has the values.

import { join, relative } from "node:path";
import type { Draft } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import type { ShellState } from "../../../shared/protocol/shell";
import type { Environment } from "../../platform/environment/environment";
import { within } from "../../platform/environment/paths";
import {
  SHELLS_FOLDER,
  valuesFileName,
  valuesFolderOf,
  type ValuesFile,
} from "../../platform/environment/shell-state/files";
import { textOf } from "../../platform/environment/text";
import { serverLog } from "../../platform/server-log";
import type { Services } from "../services";

export const FRESH_SHELL: ShellState = { folder: ".", variables: [], functions: [] };

/** The session's main folder, or its counterpart in the session's worktree. */
export function shellRootOf({ cwd, worktree }: SessionState): string {
  return worktree ? join(worktree.path, relative(worktree.repository, cwd)) : cwd;
}

/** A session in a worktree must not drift into the user's own folders. */
export function mayStartIn({ workDir, cwd, roots, worktree }: SessionState, folder: string): boolean {
  const allowed = worktree ? [worktree.path] : [workDir, cwd, ...roots];
  return allowed.some((root) => within(root, folder) !== undefined);
}

/** Returns the stored variables, and teaches the masker those that are secrets, since any command may print them. */
export async function loadVariables(
  { environment, secrets }: Pick<Services, "environment" | "secrets">,
  sessionId: string,
  valuesId: string | undefined,
): Promise<Map<string, string>> {
  if (!valuesId) return new Map();
  const path = join(await folderOf(environment, sessionId), valuesFileName(valuesId));
  const file = await environment
    .readFile({ path })
    .then((found) => found && (JSON.parse(textOf(found.bytes)) as ValuesFile))
    // The command's own result says that the values are lost.
    .catch(() => null);
  const all = [file?.unconfined, file?.confined].flatMap((layer) => Object.entries(layer ?? {}));
  const variables = all.flatMap(([name, value]) =>
    value === null || name.endsWith("()") ? [] : [[name, value] as const],
  );
  for (const [name, value] of variables) secrets.learnNamed({ [name]: value });
  return new Map(variables);
}

/** Gives a fork or an agent its own copy of the values that these events of its log name. */
export async function copyShellValues(
  environment: Environment,
  from: string,
  to: string,
  events: Draft[],
): Promise<void> {
  const ids = events.flatMap((event) => (event.type === "shell.changed" && event.shell.valuesId) || []);
  if (!ids.length) return;
  try {
    const paths = [...new Set(ids)].map(valuesFileName);
    await environment.copyFiles({
      from: await folderOf(environment, from),
      to: await folderOf(environment, to),
      paths,
    });
  } catch (error) {
    // The session is still of use, and its first command says that the values are lost.
    serverLog(`Cannot copy the shell's values to ${to}`, error);
  }
}

/** The events with which an agent starts from its parent's shell. One that was given a folder starts in that. */
export function inheritedShell({ shell }: SessionState, hasOwnFolder: boolean): Draft[] {
  return shell ? [{ type: "shell.changed", shell: hasOwnFolder ? { ...shell, folder: "." } : shell }] : [];
}

async function folderOf(environment: Environment, sessionId: string): Promise<string> {
  return valuesFolderOf(await environment.ownFolder({ name: SHELLS_FOLDER }), sessionId);
}
