// Tells the model what it may do unasked, how its commands are confined, and whether anyone can answer.

import type { SessionSandbox } from "../approvals/confinement";
import { layersOf } from "../approvals/context";
import { modeInForce } from "../approvals/mode";
import { restrictionsOf } from "../approvals/restrictions";
import { showNotice, type Step } from "./step";

const PLAN =
  "Plan mode: nothing may be changed. Explore with Read, Glob, Grep and commands that only read, then call ExitPlanMode with a concrete plan: the files, the changes, and how to check them.";
const BYPASS = "Calls run without approval, so nobody will catch a destructive one. Take care.";
const EDITS_ASK = "Reading the project needs no approval. Edits do.";
const EDITS_RUN = "Reading and editing the project need no approval.";
const COMMANDS_ASK = "Commands need approval, except plain ones that only read, such as ls or git log.";
const AUTO_SANDBOX = `Nor do commands, as they run in a sandbox. They can write only the workspace and /tmp, and cannot see the user's home or credentials. Package registries, git commits and listening on ports work. Other hosts, pushing, publishing and outside_sandbox wait for approval.`;
const CLOSED_SANDBOX =
  "Commands need no approval, as they run in a sandbox: no network, and writes only in the workspace. Set outside_sandbox for one that needs more.";
const NOBODY_ANSWERS =
  "Nobody can answer in this run, so approvals and questions are refused. Do what you can without them, and say what is left.";

const UNTRUSTED_NOTICE =
  'Auto mode acts as Ask here, because this folder is not trusted. To trust it, run "Tiller: Trust This Folder" or `tiller trust`.';

export async function describePermissions(step: Step): Promise<string> {
  const { services, state, ancestors } = step;
  const modeNote = restrictionsOf(services, state)?.modeNote;
  if (state.permissionMode === "plan") return state.lineage ? "Nothing may be changed: only read." : PLAN;
  if (modeNote) return modeNote;
  const isHeadless = (ancestors.at(-1) ?? state).isHeadless;
  return [await describeMode(step), isHeadless && NOBODY_ANSWERS].filter(Boolean).join(" ");
}

/** Also tells the user, once, if the mode cannot do what they expect of it. */
async function describeMode(step: Step): Promise<string> {
  const { services, state } = step;
  const mode = await modeInForce(services, state);
  const tellUser = async (text: string): Promise<unknown> => state.lineage ?? showNotice(step, text);
  if (mode !== state.permissionMode) await tellUser(UNTRUSTED_NOTICE);
  const sandbox = await sandboxIn(step);
  if (mode === "auto" && sandbox?.problem)
    await tellUser(
      `There is no sandbox here, so Auto asks before a command that does more than read. ${sandbox.problem}.`,
    );
  const confined = sandbox?.confine && (mode === "auto" ? AUTO_SANDBOX : CLOSED_SANDBOX);
  if (mode === "bypassPermissions") return confined ? `${BYPASS} ${confined}` : BYPASS;
  return `${mode === "default" ? EDITS_ASK : EDITS_RUN} ${confined ?? COMMANDS_ASK}`;
}

/** Whether Bash offers `outside_sandbox`. Once offered it stays, because a change of tools costs the prompt cache. */
export async function mayLeaveSandbox(step: Step): Promise<boolean> {
  const { services, state, conversation } = step;
  const offered = conversation.prompt?.tools.find(({ name }) => name === "Bash")?.inputSchema.properties ?? {};
  if (Object.hasOwn(offered, "outside_sandbox")) return true;
  return !restrictionsOf(services, state)?.isUnattended && Boolean((await sandboxIn(step))?.confine);
}

/** Most sessions have no sandbox, and load none of its code. */
async function sandboxIn({ services, state }: Step): Promise<SessionSandbox | undefined> {
  if (state.permissionMode !== "auto" && !(await services.settings.user()).settings.sandbox) return undefined;
  const { sandboxOf } = await import("../approvals/confinement");
  return sandboxOf(services, state, await layersOf(services, state));
}
