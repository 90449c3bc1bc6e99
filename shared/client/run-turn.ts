import type { Approval } from "../protocol/approval";
import { isKind, TillerError } from "../protocol/errors";
import type { SessionEvent } from "../protocol/events";
import type { Params } from "../protocol/methods";
import type { SessionState } from "../protocol/session";
import { reduce } from "../state/session";
import type { Client } from "./client";
import { followSession } from "./follow";
import { TurnCollector, type TurnObserver, type TurnResult } from "./turn-collector";

export type Answer = Omit<Params<"approval/resolve">, "approvalId">;

export interface TurnWatch extends TurnObserver {
  sessionId: string;
  /** Answers each approval of the session. Nothing leaves it for another client. */
  approve: (approval: Approval) => Promise<Answer | undefined>;
  /** Cancels the turn. */
  signal?: AbortSignal;
  /** Stops following, and leaves the turn as it is. The result is then what there is so far, as `interrupted`. */
  leave?: AbortSignal;
}

export interface TurnRequest extends Omit<Params<"turn/start">, "messageId">, TurnWatch {}

/** Starts a turn and follows it to its end, for clients that wait: the CLI, ACP and scripts. */
export function runTurn(client: Client, request: TurnRequest): Promise<TurnResult> {
  const { sessionId, text, attachments, ifSeq } = request;
  const messageId = `${Date.now().toString(36)}${Math.random().toString(36).slice(2)}`;
  return follow(client, request, { messageId }, () =>
    client.request("turn/start", { sessionId, text, attachments, messageId, ifSeq }),
  );
}

/** Follows the rest of a turn that waits for an approval, and puts that to `approve`. */
export function rejoinTurn(client: Client, turnId: string, watch: TurnWatch): Promise<TurnResult> {
  return follow(client, watch, { turnId }, async ({ turn }) => {
    if (turn?.turnId !== turnId)
      throw new TillerError("alreadyResolved", "That turn is over, so it cannot be resumed.");
  });
}

async function follow(
  client: Client,
  watch: TurnWatch,
  { messageId, turnId }: { messageId?: string; turnId?: string },
  begin: (state: SessionState) => Promise<unknown>,
): Promise<TurnResult> {
  const { sessionId, approve, signal, leave } = watch;
  const collector = new TurnCollector(sessionId, watch);
  let state!: SessionState;
  let isOurs = false;
  let finish: (result: TurnResult) => void;
  let fail: (error: unknown) => void;
  const ended = new Promise<TurnResult>((resolve, reject) => ([finish, fail] = [resolve, reject]));
  ended.catch(() => undefined); // It may fail before it is awaited.

  function answer(approval: Approval): void {
    approve(approval)
      .then((reply) => reply && client.request("approval/resolve", { approvalId: approval.approvalId, ...reply }))
      .catch((error: unknown) => isKind(error, "alreadyResolved") || fail(error));
  }

  function receive(event: SessionEvent): void {
    state = reduce(state, event);
    if (event.type === "message.delivered" && event.message.messageId === messageId) isOurs = true;
    if (isOurs) collector.add(event);
    if (event.type === "approval.requested") answer(event);
    if (event.type === "message.withdrawn" && event.messageId === messageId) finish(collector.result("cancelled"));
    if (event.type !== "turn.ended") return;
    // A message that is held behind a stopped turn will not start by itself.
    const isHeld = state.inboxHeld && state.inbox.some((message) => message.messageId === messageId);
    if (isOurs || isHeld) finish(collector.result(event.status, event.error));
    isOurs = false;
  }

  const stop = await followSession(client, sessionId, (update) => {
    if (update.type === "snapshot") {
      ({ state } = update.snapshot);
      isOurs = Boolean(turnId) && state.turn?.turnId === turnId;
      if (isOurs) collector.expect(state.turn?.calls.map(({ call }) => call) ?? []);
    } else if (update.type === "event") receive(update.event);
    else if (isOurs) {
      if (update.type === "delta") collector.stream(update.delta);
      else collector.rejoin(update.live);
    }
  });
  const stopHearingFaults = client.on("session/fault", ({ sessionId: id, error }) => {
    if (id === sessionId) fail(new TillerError(error.kind, error.message));
  });
  const cancel = (): void => void client.request("turn/cancel", { sessionId }).catch(fail);
  const goAway = (): void => finish(collector.result("interrupted"));
  leave?.addEventListener("abort", goAway);
  try {
    const { approvals } = state;
    await begin(state);
    approvals.forEach(answer);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    return await ended;
  } finally {
    signal?.removeEventListener("abort", cancel);
    leave?.removeEventListener("abort", goAway);
    stopHearingFaults();
    stop();
  }
}
