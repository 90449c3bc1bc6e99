import { randomUUID } from "node:crypto";
import { describeIssues, messageOf } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { ToolCall } from "../../../shared/protocol/model";
import type { OpenCall, SessionState } from "../../../shared/protocol/session";
import { fileBinding, isAskedTogether } from "../../../shared/state/approvals";
import { ownCalls } from "../../../shared/state/calls";
import { MaskedStream } from "../../platform/secrets/masked-stream";
import { mayHoldCredentials } from "../../platform/secrets/secret-files";
import { pathsOfAccess, subjectOfAccess, unsavedOf, type Access } from "../approvals/access";
import { layersOf, policyContextOf } from "../approvals/context";
import { decide, readableFilter } from "../approvals/policy";
import { NOBODY_TO_ASK, restrictionsOf } from "../approvals/restrictions";
import { learnSecrets, mayShowCredential } from "../sessions/learn-secrets";
import { refuseMasks } from "../tools/masks";
import { spill } from "../tools/spill";
import { ToolError, type PreparedCall, type Tool, type ToolContext, type ToolResult } from "../tools/tool";
import type { Step, Toolset } from "./step";

const MAX_PARALLEL_CALLS = 16;
/**
 * The kinds of call that pass their arguments to a program or a server, and so may contain no mask. File tools handle
 * masks themselves.
 */
const LEAVES_THE_SESSION: Access["kind"][] = ["execute", "fetch", "call"];

const NOBODY_CAN_APPROVE = "Not run. Nobody can approve this here. Do what you can without it, and say what is left.";

type Shared = Pick<ToolContext, "layers" | "policy">;

interface AllowedCall extends OpenCall {
  ready: PreparedCall;
  context: ToolContext;
  liveOutput: MaskedStream;
  reason: string;
}

/**
 * Either the call may run, or its approval is open, or there is an event to log instead: a denial, an error or a
 * request for approval.
 */
type CheckedCall = AllowedCall | { isWaiting: true } | { draft: Draft };

type Check = (open: OpenCall, isAsked?: boolean) => Promise<CheckedCall>;

/** Checks the reply's next call against the policy and runs it. Consecutive read-only calls run in parallel. */
export async function runTools(step: Step, { tools }: Toolset): Promise<void> {
  const { services, runner, state, turn } = step;
  const layers = await layersOf(services, state);
  for (const { settings, withheld = {} } of layers)
    for (const one of [settings, withheld]) services.secrets.learnSettings(one);
  await learnSecrets(services, state, "tree");
  const shared = { layers, policy: await policyContextOf(services, state, layers) };

  const check: Check = (open, isAsked = false) => checkCall(step, tools, shared, open, isAsked);
  // A later call may have been answered since the step began, so the calls and the approvals come from one state.
  const calls = ownCalls(state.turn ?? turn).slice(0, MAX_PARALLEL_CALLS);
  const isAsked = ({ call }: OpenCall): boolean => isWaiting(state, call.callId);
  await withdrawNeedless(step, check, calls.filter(isAsked));

  const batch: AllowedCall[] = [];
  for (const open of calls) {
    const checked = await check(open, isAsked(open));
    const isParallel = "ready" in checked && ["read", "fetch"].includes(checked.ready.access?.kind ?? "read");
    if ("isWaiting" in checked || (batch.length && !isParallel)) break;
    if ("draft" in checked) {
      const { draft } = checked;
      if (draft.type === "approval.requested") await ask(step, check, draft, calls.slice(1));
      else await runner.append(() => [draft]);
      return;
    }
    batch.push(checked);
    if (!isParallel) break;
  }

  if (!batch.length) return;

  // This is committed before anything runs, so that a call which has started is never run again after a crash.
  const started = await runner.append(({ turn }) =>
    turn?.cancelRequested
      ? []
      : batch.map(({ call: { callId }, reason }) => ({ type: "tool.started", callId, reason })),
  );
  if (started.turn?.cancelRequested) return;
  const logged = await Promise.allSettled(batch.map((allowed) => runAndLog(step, allowed)));
  for (const outcome of logged) if (outcome.status === "rejected") throw outcome.reason;
}

function isWaiting({ approvals }: SessionState, callId: string): boolean {
  return approvals.some((approval) => !approval.asker && approval.callId === callId);
}

function withdrawals({ approvals }: SessionState, calls: OpenCall[]): Draft[] {
  return approvals
    .filter(({ asker, callId }) => !asker && calls.some(({ call }) => call.callId === callId))
    .map(({ approvalId }) => ({ type: "approval.resolved", approvalId, decision: "withdrawn" }));
}

/** The answer to one call may have saved a rule or changed the mode, so that a later call needs no answer. */
async function withdrawNeedless({ runner }: Step, check: Check, asked: OpenCall[]): Promise<void> {
  const needless: OpenCall[] = [];
  for (const open of asked) if (!("isWaiting" in (await check(open, true)))) needless.push(open);
  if (needless.length) await runner.append((now) => withdrawals(now, needless));
}

/** Asks about a call together with the later calls of its reply. Those that were open are asked anew, to keep the order. */
async function ask(
  { runner, state }: Step,
  check: Check,
  first: Draft<"approval.requested">,
  later: OpenCall[],
): Promise<void> {
  const following = isAskedTogether(first) ? await lookAhead(check, later) : [];
  await runner.append((now) => {
    const isAnsweredSince = (callId: string): boolean => isWaiting(state, callId) && !isWaiting(now, callId);
    return [...withdrawals(now, later), first, ...following.filter(({ callId }) => !isAnsweredSince(callId))];
  });
}

/**
 * Finds the requests that later calls would make. Nothing runs, and no error is logged, because a call that fails now
 * may work once the calls before it have run.
 */
async function lookAhead(check: Check, later: OpenCall[]): Promise<Draft<"approval.requested">[]> {
  const requests: Draft<"approval.requested">[] = [];
  for (const open of later) {
    const checked = await check(open);
    // A call with no access may start an agent, whose work would outdate what a card shows now.
    if ("ready" in checked && checked.ready.access) continue;
    if (!("draft" in checked) || checked.draft.type !== "approval.requested" || !isAskedTogether(checked.draft)) break;
    requests.push(checked.draft);
  }
  return requests;
}

async function runAndLog(step: Step, { call, answer, ready, context, liveOutput }: AllowedCall): Promise<void> {
  const running = { step, call, access: ready.access, context };
  await learnNamedFiles(step, ready.access);
  const run = step.agent.hooks.reduceRight(
    (inner, hook) => () => hook.aroundCall?.(running, inner) ?? inner(),
    () => ready.run(answer ?? undefined),
  );
  const { alsoLog = [], isLogged, ...result } = await run().catch((error: unknown) => failureOf(error, step.signal));
  liveOutput.end();
  if (isLogged) return;
  // The output is masked before the log would mask it, because truncation may split a secret, and the full text is
  // stored outside the log.
  const spilled = await spill(step.services.store.blobs, await maskedOutput(step, ready.access, result));
  // A question's result already gives the note as the user's answer.
  const note = call.name === "AskUserQuestion" && !answer?.answers ? undefined : answer?.note;
  const output = note ? `${spilled}\nThe user allowed this call, with a note: ${note}` : spilled;
  await step.runner.append(() => [finished(call.callId, { ...result, output }), ...alsoLog]);
}

/**
 * Learns the secrets in the files that a call names. They may lie outside the workspace, or be gone once the command
 * has run.
 */
async function learnNamedFiles({ services, environment }: Step, access: Access | undefined): Promise<void> {
  const places = pathsOfAccess(access);
  const paths = places.flatMap(({ path, alias }) => [path, alias ?? path]).filter(mayHoldCredentials);
  await services.secrets.learnFiles(environment, [...new Set(paths)]);
}

/** Looks for new secrets first, because a command may have created the secret file that it prints. */
async function maskedOutput(
  { services, state }: Step,
  access: Access | undefined,
  { status, output }: ToolResult,
): Promise<string> {
  // A stopped call's last line is Tiller's own note. If that is all, Stop need not wait for a search of the workspace.
  const isOnlyNote = status === "cancelled" && !output.includes("\n");
  if ((access?.kind === "execute" || access?.kind === "call") && !isOnlyNote)
    await learnSecrets(services, state, mayShowCredential(output) ? "changedTree" : "tree");
  return services.secrets.masker(state.revealed).mask(output);
}

async function checkCall(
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
  if (answer && !answer.allowed)
    return deny(`The user denied this call.${answer.note ? ` Their note: ${answer.note}` : ""}`);

  try {
    const liveOutput = liveOutputOf(step, callId);
    const context = contextOf(step, shared, call, liveOutput);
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

    const { version, ...shown } = await previewOf(ready, context);
    // An approval holds only for the file version, or the list of unsaved files, that the user was shown.
    const binding = "path" in access ? fileBinding(access.path, version) : unsavedOf(access).join("\n");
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

function failureOf(error: unknown, signal: AbortSignal): ToolResult {
  return signal.aborted ? { status: "cancelled", output: "Stopped." } : { status: "error", output: messageOf(error) };
}

function finished(callId: string, { status = "ok", ...result }: ToolResult): Draft {
  return { type: "tool.finished", callId, status, ...result };
}
