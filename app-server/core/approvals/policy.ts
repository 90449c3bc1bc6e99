import { basename, join } from "node:path";
import type { Rule } from "../../../shared/protocol/approval";
import type { SessionState } from "../../../shared/protocol/session";
import { describeRule } from "../../../shared/state/wording";
import { within } from "../../platform/environment/paths";
import { matchesCommand, pathMatcher } from "./patterns";
import { readCommandLine, type CommandLine } from "./shell-command";
import { suggestCommandRules, suggestPathRules } from "./suggestions";

/** What a call will touch. A path is absolute, with its links resolved. */
export type Access = { kind: "read" | "write"; path: string } | { kind: "execute"; command: string };

export interface PolicyContext extends Pick<SessionState, "cwd" | "workDir" | "worktree" | "permissionMode"> {
  /** The user's, the project's and the session's. */
  rules: Rule[];
}

export type Verdict =
  | { behavior: "allow" }
  | { behavior: "deny"; reason: string }
  | { behavior: "ask"; reason: string; alwaysRules: Rule[] };

const ALLOW: Verdict = { behavior: "allow" };

/** A rule on one tool of a family holds for the others, or a denied `Edit` would only become a `Write`. */
const FAMILIES: Record<Access["kind"], string[]> = { read: ["read"], write: ["edit", "write"], execute: ["bash"] };

/** Writing here changes what later runs without asking. */
const CONFIGURATION = /(^|\/)\.(git|tiller|claude|vscode|husky)(\/|$)/i;

/** The one policy. It is pure, and deny wins. */
export function decide(toolName: string, access: Access | undefined, context: PolicyContext): Verdict {
  const { permissionMode } = context;
  const rules = rulesFor(toolName, access?.kind, context);
  let parsed: CommandLine | undefined;
  const lineOf = (command: string): CommandLine => (parsed ??= readCommandLine(command));

  function restricts({ pattern }: Rule): boolean {
    if (pattern === undefined) return true;
    if (!access) return false;
    if (access.kind !== "execute") return pathMatcher(pattern, context, true)(access.path);
    const { commands, wrapped } = lineOf(access.command);
    return [...commands, ...wrapped].some(([program = "", ...args]) => {
      return matchesCommand(pattern, [program, ...args]) || matchesCommand(pattern, [basename(program), ...args]);
    });
  }

  const denial = rules.deny.find(restricts);
  if (denial) return { behavior: "deny", reason: `The rule ${describeRule(denial)} denies this.` };
  if (!access) return ALLOW;
  if (permissionMode === "plan" && access.kind !== "read") {
    return { behavior: "deny", reason: "Plan mode allows no edits and no commands." };
  }
  const twin = access.kind === "write" ? twinInWorktree(access.path, context) : undefined;
  if (twin) return { behavior: "deny", reason: `That is the user's own copy. Change ${twin} instead.` };

  const caution = rules.ask.find(restricts);
  if (caution) return ask(`The rule ${describeRule(caution)} asks first.`);
  const hasRestrictions = rules.deny.length + rules.ask.length > 0;
  if (access.kind === "execute" && hasRestrictions && lineOf(access.command).isOpaque) {
    return ask("Your rules cannot be checked, because the command does not say what it runs.");
  }
  if (permissionMode === "bypassPermissions") return ALLOW;
  return access.kind === "execute"
    ? decideCommand(lineOf(access.command), rules.allow, context)
    : decidePath(access, rules.allow, context);
}

/** For searches, which cross many files: whether one may be shown without asking. */
export function readableFilter(toolName: string, context: PolicyContext): (path: string) => boolean {
  const { deny, ask } = rulesFor(toolName, "read", context);
  const matchers = [...deny, ...ask].flatMap(({ pattern }) => (pattern ? [pathMatcher(pattern, context, true)] : []));
  return (path) => !matchers.some((matches) => matches(path));
}

function decideCommand(line: CommandLine, allowed: Rule[], { cwd }: PolicyContext): Verdict {
  if (allowed.some(({ pattern }) => pattern === undefined)) return ALLOW;
  if (line.doubt) return ask(`No rule can cover this command: ${line.doubt}.`);
  const open = line.commands.filter((words) => !allowed.some(({ pattern = "" }) => matchesCommand(pattern, words)));
  if (line.commands.length && !open.length) return ALLOW;
  return ask("Commands need your approval.", suggestCommandRules(open, cwd));
}

function decidePath(
  { kind, path }: Extract<Access, { path: string }>,
  allowed: Rule[],
  context: PolicyContext,
): Verdict {
  const inner = within(context.workDir, path);
  if (kind === "read" && (inner ?? within(context.cwd, path)) !== undefined) return ALLOW;
  if (kind === "write" && CONFIGURATION.test(inner ?? path.replaceAll("\\", "/"))) {
    return ask("This file configures git, the editor or Tiller.");
  }
  if (allowed.some(({ pattern }) => pattern === undefined || pathMatcher(pattern, context, false)(path))) return ALLOW;
  if (inner !== undefined && context.permissionMode === "acceptEdits") return ALLOW;
  const reason = inner === undefined ? "This is outside the project." : "Edits need your approval.";
  return ask(reason, suggestPathRules(kind, path, context));
}

function ask(reason: string, alwaysRules: Rule[] = []): Verdict {
  return { behavior: "ask", reason, alwaysRules };
}

function rulesFor(
  toolName: string,
  kind: Access["kind"] | undefined,
  { rules, cwd }: PolicyContext,
): Record<Rule["behavior"], Rule[]> {
  const names = ["*", toolName.toLowerCase(), ...(kind ? FAMILIES[kind] : [])];
  const holding = rules.filter(({ toolName: name, project = cwd }) => {
    return names.includes(name.trim().toLowerCase()) && within(project, cwd) === "";
  });
  const having = (wanted: Rule["behavior"]): Rule[] => holding.filter(({ behavior }) => behavior === wanted);
  return { allow: having("allow"), ask: having("ask"), deny: having("deny") };
}

/** Where a path in the user's checkout lies in the session's worktree. */
function twinInWorktree(path: string, { worktree }: PolicyContext): string | undefined {
  if (!worktree || within(worktree.path, path) !== undefined) return undefined;
  const inner = within(worktree.repository, path);
  return inner === undefined ? undefined : join(worktree.path, inner);
}
