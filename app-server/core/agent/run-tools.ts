import { randomUUID } from "node:crypto";
import { describeIssues, messageOf } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { ToolCall } from "../../../shared/protocol/model";
import type { OpenCall } from "../../../shared/protocol/session";
import { displayPath } from "../../platform/environment/paths";
import { policyContextOf } from "../approvals/context";
import { decide, readableFilter, type PolicyContext } from "../approvals/policy";
import { ToolError, type PreparedCall, type ToolResult } from "../tools/tool";
import type { Step } from "./step";

const MAX_PARALLEL_CALLS = 16;

/** A call may run, or its next event is known without running it: a refusal, or a question for the user. */
type Gate = { callId: string; ready: PreparedCall } | { draft: Draft };

/** Takes the reply's next call through the gate and runs it, together with the read-only calls that follow it. */
export async function runTools(step: Step): Promise<void> {
  const { services, job, state, turn } = step;
  const policy = await policyContextOf(services, state);

  const batch: { callId: string; ready: PreparedCall }[] = [];
  for (const open of turn.calls.slice(0, MAX_PARALLEL_CALLS)) {
    const gate = await passGate(step, policy, open);
    const isParallel = "ready" in gate && (gate.ready.access?.kind ?? "read") === "read";
    if (batch.length && !isParallel) break;
    if ("draft" in gate) return void (await job.append(() => [gate.draft]));
    batch.push(gate);
    if (!isParallel) break;
  }

  // Committed before anything runs: after a crash, a call that has started is never run again.
  const started = await job.append(({ turn }) =>
    turn?.cancelRequested ? [] : batch.map(({ callId }) => ({ type: "tool.started", callId })),
  );
  if (started.turn?.cancelRequested) return;
  const logged = await Promise.allSettled(
    batch.map(async ({ callId, ready }) => {
      const result = await ready.run().catch((error: unknown) => failureOf(error, step.signal));
      await job.append(() => [finished(callId, result)]);
    }),
  );
  for (const outcome of logged) if (outcome.status === "rejected") throw outcome.reason;
}

async function passGate(step: Step, policy: PolicyContext, { call, answer }: OpenCall): Promise<Gate> {
  const { callId, name: toolName } = call;
  const deny = (output: string): Gate => ({ draft: finished(callId, { status: "denied", output }) });
  if (answer && !answer.allowed)
    return deny(`The user denied this call.${answer.note ? ` Their note: ${answer.note}` : ""}`);

  try {
    const ready = await prepare(step, policy, call);
    const { access } = ready;
    const verdict = decide(toolName, access, policy);
    if (verdict.behavior === "deny") return deny(`Denied. ${verdict.reason}`);
    if (!access || verdict.behavior === "allow") return { callId, ready };

    const preview = await ready.preview?.();
    const binding = access.kind === "execute" ? "" : `${access.path}@${preview?.version ?? ""}`;
    if (answer?.binding === binding) return { callId, ready };
    return {
      draft: {
        type: "approval.requested",
        ...{ approvalId: randomUUID(), callId, toolName, binding, diff: preview?.diff },
        access: access.kind,
        subject: access.kind === "execute" ? access.command : displayPath(policy.workDir, access.path),
        reason: answer ? "The file changed after you allowed this." : verdict.reason,
        alwaysRules: verdict.alwaysRules,
      },
    };
  } catch (error) {
    return { draft: finished(callId, failureOf(error, step.signal)) };
  }
}

async function prepare(
  step: Step,
  policy: PolicyContext,
  { callId, name, arguments: text }: ToolCall,
): Promise<PreparedCall> {
  const { services, agent, job, state, conversation, environment, signal } = step;
  const tool = agent.tools.find((candidate) => candidate.name === name);
  if (!tool)
    throw new ToolError(`There is no tool ${name}. The tools are: ${agent.tools.map((t) => t.name).join(", ")}.`);
  const input = tool.input.safeParse(parseArguments(text));
  if (!input.success) throw new ToolError(`${name} was not run. ${describeIssues(input.error)}`);
  return tool.prepare(input.data, {
    ...{ callId, environment, signal, workDir: state.workDir },
    onOutput: (text) => services.feed.stream(job.sessionId, { attemptId: callId, kind: "output", text }),
    knownVersion: (path) => conversation.files.get(path),
    isReadable: readableFilter(name, policy),
  });
}

function parseArguments(text: string): unknown {
  let input: unknown;
  try {
    input = JSON.parse(text);
  } catch {
    throw new ToolError(
      "Not run: the arguments are not whole JSON. If your reply was cut off, work in smaller pieces.",
    );
  }
  if (!input || typeof input !== "object" || Array.isArray(input)) return input;
  // Many models write null for an argument that they mean to leave out.
  return Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
}

function failureOf(error: unknown, signal: AbortSignal): ToolResult {
  return signal.aborted ? { status: "cancelled", output: "Stopped." } : { status: "error", output: messageOf(error) };
}

function finished(callId: string, { status = "ok", ...result }: ToolResult): Draft {
  return { type: "tool.finished", callId, status, ...result };
}
