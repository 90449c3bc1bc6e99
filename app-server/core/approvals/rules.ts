// Matches rules against calls. A restriction (a deny or ask rule) is matched broadly, and an allow rule narrowly.

import { basename } from "node:path";
import type { WorkspaceAccess } from "../../../shared/protocol/agent";
import type { Rule } from "../../../shared/protocol/permissions";
import type { SessionState } from "../../../shared/protocol/session";
import { matchesWildcards } from "../../../shared/util/wildcards";
import { within } from "../../platform/environment/paths";
import type { SourcedRule } from "../../platform/settings/workspace-settings";
import type { Access } from "./access";
import { isWholeLine, matchesCommand, matchesPath } from "./patterns";
import { pathInProject } from "./special-paths";

/** A file or folder that no tool may read or name, whatever the rules say. */
export interface HiddenPath {
  path: string;
  /** What the model is told when it tries. */
  reason: string;
}

export interface PolicyContext extends Pick<SessionState, "cwd" | "workDir" | "worktree" | "roots" | "permissionMode"> {
  workspaceAccess?: WorkspaceAccess;
  /** The rules of the user, of the workspace's folders and of the session. */
  rules: SourcedRule[];
  /** TILLER_HOME, and the settings file, with links resolved. */
  own: { home: string; settingsFile: string };
  hidden: HiddenPath[];
  /** Why a file counts as secret, if it does. */
  secrecyOf(path: string): string | undefined;
}

export type Rules = Record<Rule["behavior"], SourcedRule[]>;

/** A rule on one tool of a family applies to the others, or a model whose `Edit` is denied would just use `Write`. */
const FAMILIES: Partial<Record<Access["kind"], string[]>> = {
  read: ["read"],
  write: ["edit", "write", "multiedit", "apply_patch"],
  execute: ["bash", "shell"],
};

export function rulesFor(toolName: string, kind: Access["kind"] | undefined, { rules, cwd }: PolicyContext): Rules {
  const names = [toolName.toLowerCase(), ...((kind && FAMILIES[kind]) ?? [])];
  const holding = rules.filter(({ toolName: written, project = cwd }) => {
    // `mcp__github` means all of that server's tools.
    const wanted = written
      .trim()
      .toLowerCase()
      .replace(/^mcp__(?!.*__).+/, "$&__*");
    return names.some((name) => matchesWildcards(wanted, name)) && within(project, cwd) === "";
  });
  const having = (wanted: Rule["behavior"]): SourcedRule[] => holding.filter(({ behavior }) => behavior === wanted);
  return { allow: having("allow"), ask: having("ask"), deny: having("deny") };
}

/** Whether a deny or ask rule matches the call. */
export function restricts(rule: SourcedRule, access: Access | undefined, context: PolicyContext): boolean {
  const { pattern } = rule;
  if (pattern === undefined) return true;
  switch (access?.kind) {
    case "execute":
      if (/[|&;>]/.test(pattern) && matchesCommand(pattern, access.command.trim().split(/\s+/))) return true;
      return [...access.line.commands, ...access.line.wrapped].some((words) => {
        return spellingsOf(words).some((spelling) => matchesCommand(pattern, spelling));
      });
    case "fetch":
      return matchesHost(pattern, access.host) || matchesHost(pattern, access.host.replace(/\.?(:\d+)?$/, ""));
    case "read":
    case "write":
      return [access.path, access.alias].some((path) => path && matchesInWorkspace(rule, path, context, true));
    default:
      return false;
  }
}

/** Whether an allow rule matches `subject`, which is a call or the words of one of its commands. */
export function covers(rule: SourcedRule, subject: Access | string[], context: PolicyContext): boolean {
  const { pattern, folder = context.cwd } = rule;
  if (!Array.isArray(subject) && "path" in subject) return matchesInWorkspace(rule, subject.path, context, false);
  // Commands start in the session's own folder, so the rules of another workspace folder cannot allow them.
  if (within(folder, context.cwd) === undefined) return false;
  if (pattern === undefined) return true;
  if (Array.isArray(subject)) return matchesCommand(pattern, subject);
  if (subject.kind === "execute") return isWholeLine(pattern, subject.command);
  return subject.kind === "fetch" && matchesHost(pattern, subject.host);
}

/** `/usr/bin/git -C app push` is also `git push`. */
function spellingsOf([program = "", ...args]: string[]): string[][] {
  const name = basename(program).replace(/\.(exe|cmd)$/i, "");
  const takesValue = (option = ""): boolean =>
    /^(-[Cc]|--(git-dir|work-tree|prefix|cwd|context|namespace))$/.test(option);
  const start = args.findIndex((word, index) => !word.startsWith("-") && !takesValue(args[index - 1]));
  return [
    [program, ...args],
    [name.toLowerCase(), ...args],
    [name, ...args.slice(Math.max(0, start))],
  ];
}

function matchesHost(pattern: string, host: string): boolean {
  return matchesWildcards(
    pattern
      .trim()
      .toLowerCase()
      .replace(/^domain:|^https?:\/\/|\/.*$/g, ""),
    host,
  );
}

/**
 * A folder's rule applies within that folder, and a user's rule within every workspace folder. Only a restriction also
 * applies outside the workspace.
 */
function matchesInWorkspace(
  { pattern, folder }: SourcedRule,
  given: string,
  context: PolicyContext,
  isRestriction: boolean,
): boolean {
  const path = pathInProject(given, context);
  const workspace = [context.cwd, ...context.roots];
  const isOutside = workspace.every((root) => within(root, path) === undefined);
  if (pattern === undefined) return !folder || within(folder, path) !== undefined;
  return matchesPath(pattern, path, {
    bases: folder ? [folder] : workspace,
    isRestriction,
    reachesOutside: isRestriction && isOutside,
  });
}

export function whyHidden(path: string, { hidden }: PolicyContext): string | undefined {
  return hidden.find((one) => within(one.path, path) !== undefined)?.reason;
}
