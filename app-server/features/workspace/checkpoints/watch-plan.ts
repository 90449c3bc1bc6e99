// Where a call may write, and what would show that a change there is its own.

import { resolve } from "node:path";
import type { SessionState } from "../../../../shared/protocol/session";
import type { RunningCall } from "../../../core/agent/step";
import { pathsOfAccess, type Access } from "../../../core/approvals/access";
import type { AtRisk } from "../../../platform/environment/environment";
import { within } from "../../../platform/environment/paths";
import { textOf } from "../../../platform/environment/text";
import { evidenceOfCommand, type Evidence } from "./evidence";

type Execute = Extract<Access, { kind: "execute" }>;

export interface WatchPlan {
  folders: string[];
  /** The files that the command names as written. */
  written: string[];
  atRisk: AtRisk[];
  evidence: Evidence;
}

/** The ways in which a command in a worktree finds the checkout without being given its path. */
const FINDS_CHECKOUT = /git-common-dir|worktree list|commondir/;
const MAX_SCRIPTS = 5;
const MAX_SCRIPT_BYTES = 256 * 1024;

export async function planWatch({ step, call, access }: RunningCall): Promise<WatchPlan> {
  const { state, conversation } = step;
  const folders = watchedFolders(state);
  if (access?.kind !== "execute") {
    const paths = pathsOfAccess(access).map(({ path }) => path);
    const named = paths.length ? paths : pathsIn(call.arguments, state.workDir);
    return { folders, written: [], atRisk: [], evidence: { named } };
  }
  const scripts = new Set([...conversation.changedFiles].map((name) => resolve(state.workDir, name)));
  const checkout = state.worktree?.repository;
  if (checkout && !folders.includes(checkout) && (await reachesCheckout(step, access, checkout)))
    folders.push(checkout);
  return {
    folders,
    written: access.files.flatMap(({ path, isWritten }) => (isWritten && !path.startsWith("/dev/") ? path : [])),
    atRisk: access.atRisk ?? [],
    evidence: evidenceOfCommand(access, state.workDir, scripts),
  };
}

export function watchedFolders({ workDir, roots, lineage, worktree, cwd }: SessionState): string[] {
  // An agent that was given a subfolder can still reach the rest.
  const all = [...new Set([lineage ? (worktree?.path ?? cwd) : workDir, ...roots])];
  return all.filter((folder) => !all.some((outer) => within(outer, folder)));
}

/** Whether the command, or a script that it names, points at the user's own checkout. */
async function reachesCheckout(
  { state, environment }: RunningCall["step"],
  access: Execute,
  checkout: string,
): Promise<boolean> {
  const isInCheckout = (path: string): boolean =>
    within(checkout, path) !== undefined && within(state.worktree?.path ?? "", path) === undefined;
  const pointsAtIt = (text: string): boolean => text.includes(checkout) || FINDS_CHECKOUT.test(text);
  if (pointsAtIt(access.command) || access.files.some(({ path }) => isInCheckout(path))) return true;
  for (const { path } of access.files.filter(({ isWritten }) => !isWritten).slice(0, MAX_SCRIPTS)) {
    const script = await environment.readFile({ path, maxBytes: MAX_SCRIPT_BYTES }).catch(() => null);
    if (script && pointsAtIt(textOf(script.bytes))) return true;
  }
  return false;
}

/** The strings among a tool's arguments that look like the names of files. */
function pathsIn(json: string, workDir: string): string[] {
  return [...json.matchAll(/"([^"\\\s]{1,500}\.\w+)"/g)].map(([, name = ""]) => resolve(workDir, name));
}
