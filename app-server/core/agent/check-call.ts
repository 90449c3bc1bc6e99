// Prepares a tool call and asks the policy about it. Nothing runs and nothing is logged here.

import { randomUUID } from "node:crypto";
import { describeIssues, messageOf } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { ToolCall } from "../../../shared/protocol/model";
import type { OpenCall } from "../../../shared/protocol/session";
import { filesBinding } from "../../../shared/state/approvals";
import { displayPath } from "../../platform/environment/paths";
import { MaskedStream } from "../../platform/secrets/masked-stream";
import { pathsOfAccess, subjectOfAccess, unsavedOf, type Access } from "../approvals/access";
import { decide, readableFilter } from "../approvals/policy";
import { NOBODY_TO_ASK, restrictionsOf } from "../approvals/restrictions";
import { refuseMasks } from "../tools/masks";
import { ToolError, type PreparedCall, type Tool, type ToolContext, type ToolResult } from "../tools/tool";
import type { Step } from "./step";

/**
 * The kinds of call that pass their arguments to a program or a server, and so may contain no mask. File tools handle
 * masks themselves.
 */
const LEAVES_THE_SESSION: Access["kind"][] = ["execute", "fetch", "call"];

const NOBODY_CAN_APPROVE = "Not run. Nobody can approve this here. Do what you can without it, and say what is left.";

type Shared = Pick<ToolContext, "layers" | "policy">;

export interface AllowedCall extends OpenCall {
  ready: PreparedCall;
  context: ToolContext;
  liveOutput: MaskedStream;
  reason: string;
}

/**
 * Either the call may run, or its approval is open, or there is an event to log instead: a denial, an error or a
 * request for approval.
 */
export type CheckedCall = AllowedCall | { isWaiting: true } | { draft: Draft };

export async function checkCall(
  step: Step,
  tools: Tool[],
  shared: Shared,
  open: OpenCall,
  isAsked: boolean,
): Promise<CheckedCall> {
  const { call, answer } = open;
  const { callId } = call;
  const deny = (output: string): CheckedCall => ({ draft: finished(callId, { status: "denied", output }) });
  if (answer?.isHeadless && !answer.allowed) return deny(NOBODY_CAN_APPROVE);
  if (answer && !answer.allowed) {
    const note = answer.note ? ` Their note: ${answer.note}` : "";
    const edit = answer.editedPlan ? `\nGo on planning from their edit of the plan:\n\n${answer.editedPlan}` : "";
    return deny(`The user denied this call.${note}${edit}`);
  }

  try {
    const liveOutput = liveOutputOf(step, callId);
    const context = contextOf(step, tools, shared, call, liveOutput);
    const tool = toolFor(call, tools);
    const toolName = tool.name;
    const ready = await prepare(tool, call, context);
    const { access } = ready;
    if (access && LEAVES_THE_SESSION.includes(access.kind)) refuseMasks(call.arguments);
    const { behavior, reason, alwaysRules } = decide(toolName, access, shared.policy);
    if (behavior === "deny") return deny(`Denied. ${reason}`);
    if (!access || behavior === "allow") return { ...open, ready, context, liveOutput, reason };
    if (restrictionsOf(step.services, step.state)?.isUnattended) return deny(`Denied. ${reason} ${NOBODY_TO_ASK}`);
    if (isAsked) return { isWaiting: true };

    const { versions, ...shown } = await previewOf(ready, context);
    // An approval holds only for what the user was shown: the files' versions, or a command's folder and unsaved files.
    const folder = access.kind === "execute" && access.folder ? displayPath(context.workDir, access.folder) : undefined;
    const paths = pathsOfAccess(access).map(({ path }) => path);
    const binding =
      "path" in access ? filesBinding(paths, versions) : [folder ?? [], unsavedOf(access)].flat().join("\n");
    if (answer?.binding === binding) return { ...open, ready, context, liveOutput, reason: "You allowed it." };
    return {
      draft: {
        type: "approval.requested",
        approvalId: randomUUID(),
        callId,
        toolName,
        binding,
        alwaysRules,
        offersEditMode: wouldEditModeAllow(step, toolName, access, shared.policy) || undefined,
        ...shown,
        access: access.kind,
        subject: subjectOfAccess(access, context.workDir),
        folder,
        reason: answer && "path" in access ? "The file changed after you allowed this." : reason,
      },
    };
  } catch (error) {
    return { draft: finished(callId, failureOf(error, step.signal)) };
  }
}

/** A limit that a trigger or an agent's definition has set would hold whatever the chat's mode is. */
function wouldEditModeAllow(
  { state, ancestors }: Step,
  toolName: string,
  access: Access,
  policy: Shared["policy"],
): boolean {
  const isLimited = [state, ...ancestors].some(
    ({ modeLimit, lineage }) => (modeLimit ?? lineage?.modeLimit) === "default",
  );
  if (access.kind !== "write" || state.permissionMode !== "default" || isLimited) return false;
  return decide(toolName, access, { ...policy, permissionMode: "acceptEdits" }).behavior === "allow";
}

/**
 * An edit's error reveals something of the file's content. So if reading the file needs approval, the error is withheld
 * until the edit is approved.
 */
async function previewOf(
  ready: PreparedCall,
  { policy }: ToolContext,
): ReturnType<NonNullable<PreparedCall["preview"]>> {
  try {
    return (await ready.preview?.()) ?? {};
  } catch (error) {
    if (
      ready.access?.kind === "write" &&
      decide("Read", { ...ready.access, kind: "read" }, policy).behavior !== "allow"
    )
      return {};
    throw error;
  }
}

function liveOutputOf({ services, state }: Step, callId: string): MaskedStream {
  return new MaskedStream(services.secrets.masker(state.revealed), (text) =>
    services.feed.stream(state.sessionId, { attemptId: callId, kind: "output", text }),
  );
}

function contextOf(
  { services, runner, state, conversation, environment, signal }: Step,
  tools: Tool[],
  shared: Shared,
  { callId, name }: ToolCall,
  liveOutput: MaskedStream,
): ToolContext {
  let isReadable: ToolContext["isReadable"] | undefined;
  return {
    services,
    state,
    environment,
    signal,
    callId,
    workDir: state.workDir,
    ...shared,
    onOutput: (text) => liveOutput.write(text),
    interjection: () => runner.interjection(),
    withoutSlot: (wait) => runner.withoutSlot(wait),
    knownFile: (path) => conversation.files.get(path),
    hasTool: (wanted) => tools.some((tool) => tool.name === wanted),
    isReadable: (path) => (isReadable ??= readableFilter(name, shared.policy))(path),
  };
}

function toolFor({ name }: ToolCall, tools: Tool[]): Tool {
  const tool = tools.find((candidate) => candidate.name === name) ?? tools.find(({ alias }) => alias === name);
  if (tool) return tool;
  throw new ToolError(`There is no tool ${name} now. The tools are: ${tools.map((known) => known.name).join(", ")}.`);
}

async function prepare(tool: Tool, { name, arguments: text }: ToolCall, context: ToolContext): Promise<PreparedCall> {
  const input = tool.input.safeParse(parseArguments(text, !tool.inputSchema));
  if (!input.success) throw new ToolError(`${name} was not run. ${describeIssues(input.error)}`);
  return tool.prepare(input.data, context);
}

function parseArguments(text: string, hasOwnSchema: boolean): unknown {
  let input: unknown;
  try {
    input = JSON.parse(text);
  } catch (error) {
    throw new ToolError(
      `Not run: the arguments are not valid JSON (${messageOf(error)}). If your reply was cut off, work in smaller pieces.`,
    );
  }
  if (!hasOwnSchema || !input || typeof input !== "object" || Array.isArray(input)) return input;
  // Many models write null for an argument that they mean to leave out.
  return Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
}

export function failureOf(error: unknown, signal: AbortSignal): ToolResult {
  return signal.aborted ? { status: "cancelled", output: "Stopped." } : { status: "error", output: messageOf(error) };
}

export function finished(callId: string, { status = "ok", ...result }: ToolResult): Draft {
  return { type: "tool.finished", callId, status, ...result };
}
