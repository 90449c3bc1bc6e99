import { randomUUID } from "node:crypto";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { ReplyPart } from "../../../shared/protocol/model";
import type { SessionState } from "../../../shared/protocol/session";
import { ModelError } from "../../platform/models/errors/model-error";
import { MissingKey } from "../../platform/models/keys";
import { priceUsage } from "../../platform/models/prices";
import { Reply } from "../../platform/models/reply";
import type { Endpoint } from "../../platform/models/request";
import { serverLog } from "../../platform/server-log";
import { isDaemon } from "../../platform/store/hosts";
import { compactIfNeeded, noteOverflow } from "../context/auto-compact";
import { endTurn } from "../sessions/turn-transitions";
import { recordUsage, withinBudgets, type ModelCall } from "./call-model";
import { prepareRequest } from "./prepare-request";
import { planRetry } from "./retries";
import { flushHooks, showNotice, type Reminder, type Step, type Toolset } from "./step";
import { judgeReply } from "./unusable-replies";
import { warnIfTruncated, warnOfSmallWindow } from "./window-notices";

/** Even a slow model writes a shorter call in seconds, so its progress is not worth a notification. */
const LONG_CALL_CHARACTERS = 200;

/** One request to the model. It logs a reply, a retry or a compaction, or parks the turn, or throws. */
export async function askModel(step: Step, toolset: Toolset): Promise<void> {
  const { services, agent, runner, conversation } = step;
  conversation.repeats.requireProgress();
  const endpoint = await endpointOrPark(step);
  if (!endpoint) return;
  const request = await prepareRequest(step, toolset, endpoint);
  if (await compactIfNeeded(step, endpoint)) return;

  const attemptId = randomUUID();
  const reply = new Reply(
    (kind, text) => services.feed.stream(runner.sessionId, { attemptId, kind, text }),
    ({ name, arguments: { length: characters } }) => {
      if (characters < LONG_CALL_CHARACTERS) return;
      services.feed.stream(runner.sessionId, { attemptId, kind: "call", text: "", call: { name, characters } });
    },
  );
  const state = await withinBudgets(step, { endpoint, request, reply }, (stream) =>
    send(step, { attemptId, endpoint, request, reply }, stream),
  );
  // A request that did not fit logs no reply, and is the one that most needs this warning.
  if (!step.signal.aborted) await warnOfSmallWindow(step, endpoint);
  if (!state) return;

  for (const notice of reply.notices) await showNotice(step, notice);
  await warnIfTruncated(step, endpoint, request, reply);
  const { turn, inbox } = state;
  if (!turn?.answered || turn.cancelRequested || inbox.some(({ delivery }) => delivery === "steer")) return;
  for (const hook of agent.hooks) await hook.afterAnswer?.(step);
}

interface Attempt extends ModelCall {
  attemptId: string;
}

/** Logs what the attempt has cost, however it ends. Returns the session's state if a reply was logged. */
async function send(
  step: Step,
  { attemptId, endpoint, request, reply }: Attempt,
  stream: () => Promise<void>,
): Promise<SessionState | undefined> {
  const { services, runner, conversation } = step;
  const requested = runner.state().turn?.retriesRequested;
  const stopListening = runner.onChange(({ turn }) => {
    if (turn && turn.retriesRequested !== requested) reply.interruption.abort(new Error("you asked to try again"));
  });
  try {
    await stream().finally(stopListening);
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    const retry = planRetry(error, step, endpoint, request);
    const { usage } = await priceUsage(endpoint, reply.tokens);
    if (retry) {
      await runner.append(() => [{ ...retry, attemptId, usage }]);
      return undefined;
    }
    await recordUsage(step, endpoint, reply);
    if (error.kind !== "contextOverflow") throw error;
    await noteOverflow(step, error);
    return undefined;
  }

  const { stopReason = "aborted" } = reply;
  // A daemon that is shutting down does not log the partial reply, because the process that resumes the turn asks
  // again.
  if (stopReason === "aborted" && !runner.isCurrent() && isDaemon(services.hosts.self)) {
    await recordUsage(step, endpoint, reply);
    return undefined;
  }
  const isCutOff = stopReason === "aborted" || stopReason === "refusal";
  const parts = isCutOff ? textOnly(reply.parts) : withUsableCallIds(reply.parts, conversation.callIds);
  const spend = await priceUsage(endpoint, reply.tokens);
  const { followUp: correction, failure } = judgeReply(reply, endpoint, step.turn);
  const isAnswer = !isCutOff && !correction && !failure && parts.every(({ type }) => type !== "toolCall");
  const reminder = isAnswer ? await firstReminder(step) : undefined;
  const followUp = correction ?? reminder?.text;
  const continues = conversation.cutText || undefined;
  if (failure) await flushHooks(step);
  // The failure is logged with the reply, so that no crash between the two lets the turn complete.
  return runner.append((state) => [
    {
      type: "model.replied",
      attemptId,
      model: endpoint.ref,
      parts,
      stopReason,
      followUp,
      reminder: reminder?.notice,
      continues,
      ...spend,
    },
    ...(failure ? endTurn(state, "failed", failure) : []),
  ]);
}

/** A hook's failure is only logged, because the reply has been paid for and must not be lost. */
async function firstReminder(step: Step): Promise<Reminder | undefined> {
  // A message that is waiting gives the model another step anyway.
  if (step.runner.state().inbox.some(({ delivery }) => delivery === "steer")) return undefined;
  for (const hook of step.agent.hooks) {
    const reminder = await hook
      .beforeAnswer?.(step)
      .catch((error: unknown) => serverLog("Cannot check an answer", error));
    if (reminder) return reminder;
  }
  return undefined;
}

/**
 * If the API key is missing, a daemon parks the turn, because a client can send the key later. A one-shot process
 * fails.
 */
async function endpointOrPark({ services, runner, state }: Step): Promise<Endpoint | undefined> {
  const { models, settings, hosts } = services;
  const user = (await settings.user()).settings;
  try {
    return await models.endpoint(user, state.model);
  } catch (error) {
    // What runs beside a team server is not its tenants' business.
    if (isKind(error, "noModel") && !services.cluster) {
      const { suggestLocalServer } = await import("../../platform/models/catalogue/find-servers");
      const found = await suggestLocalServer(models, user);
      if (found) throw new TillerError("noModel", `${error.message} ${found}`);
    }
    if (!(error instanceof MissingKey) || !isDaemon(hosts.self)) throw error;
    const { provider, hasArrived } = error;
    await runner.append(() => (hasArrived() ? [] : [{ type: "turn.waitingForKey", provider }]));
    return undefined;
  }
}

/**
 * Keeps the text of a reply that was cut off, which the user has read. Its tool calls may be half written, and its
 * reasoning unsigned.
 */
function textOnly(parts: ReplyPart[]): ReplyPart[] {
  return parts.flatMap((part) => (part.type === "toolCall" ? [] : [{ type: part.type, text: part.text }]));
}

/** Replaces call ids that are missing or repeated, as some servers send them, or that another provider would reject. */
export function withUsableCallIds(parts: ReplyPart[], callIds: ReadonlySet<string>): ReplyPart[] {
  const used = new Set<string>();
  return parts.map((part) => {
    if (part.type !== "toolCall") return part;
    const { callId: given, name, arguments: text } = part.call;
    const isUsable = /^[\w-]{1,40}$/.test(given) && !callIds.has(given) && !used.has(given);
    const callId = isUsable ? given : `call_${randomUUID().replaceAll("-", "")}`;
    used.add(callId);
    return {
      ...part,
      call: { callId, name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed", arguments: text || "{}" },
    };
  });
}
