// Decides where a command will run, and tells the policy what is known about it.

import type { Confinement } from "../../platform/environment/environment";
import type { Access } from "../approvals/access";
import { sandboxOf } from "../approvals/confinement";
import { withNamedFiles } from "../approvals/named-files";
import { publishes } from "../approvals/publishing";
import { hasOnlyReadingCommands, provesReading, QUIET_GIT } from "../approvals/reading";
import { readCommandLine } from "../approvals/shell-command";
import type { ToolContext } from "./tool";

type CommandAccess = Extract<Access, { kind: "execute" }>;

export interface CommandPlan {
  access: CommandAccess;
  /** Undefined if the command runs with no sandbox. */
  confine?: () => Promise<Confinement>;
  /** What bash runs before the command. */
  prelude?: string;
}

export async function planCommand(command: string, asksToLeave: boolean, context: ToolContext): Promise<CommandPlan> {
  const { services, state, layers, policy } = context;
  const access = await accessOf(command, context);
  const mode = policy.permissionMode;
  const sandbox = await sandboxOf(services, state, layers);
  const mayOnlyRead = mode === "plan" || policy.workspaceAccess === "read-only";
  const runsUnasked = mode === "bypassPermissions" || Boolean(sandbox?.confine);
  const reading = !asksToLeave && (mayOnlyRead || !runsUnasked) ? await planReading(access, context) : undefined;
  if (reading) return reading;

  if (mode === "auto") access.publishes = publishes(access.line);
  if (!sandbox) return { access };
  if (sandbox.problem) return { access: { ...access, sandbox: { problem: sandbox.problem } } };
  if (asksToLeave || access.publishes) return { access: { ...access, sandbox: "outside" } };
  return { access: { ...access, sandbox: "inside" }, confine: sandbox.confine };
}

/** Undefined unless the command is proved to only read, or Plan mode can keep it from doing more. */
async function planReading(access: CommandAccess, context: ToolContext): Promise<CommandPlan | undefined> {
  const { services, state, layers, policy, environment } = context;
  const isPlan = policy.permissionMode === "plan";
  if (!isPlan && !hasOnlyReadingCommands(access)) return undefined;
  const confinement = await (await sandboxOf(services, state, layers, { isReadOnly: true }))?.confine?.();
  const confine = confinement && (async () => confinement);
  if (await provesReading(environment, access, policy, confinement?.hidden)) {
    const prelude = !confine && access.line.commands.some(([program]) => program === "git") ? QUIET_GIT : undefined;
    return { access: { ...access, reads: "proved" }, confine, prelude };
  }
  // Nothing can be destroyed in this sandbox, so nothing has to be saved first.
  return isPlan && confine ? { access: { ...access, reads: "confined", atRisk: [], unsaved: [] }, confine } : undefined;
}

async function accessOf(command: string, context: ToolContext): Promise<CommandAccess> {
  const { environment, workDir } = context;
  const line = readCommandLine(command);
  const named = await withNamedFiles(environment, workDir, line);
  const risk = line.losses.length ? await (await import("../files/at-risk")).riskOf(context, named.line.losses) : {};
  return { kind: "execute", command, ...named, ...risk };
}
