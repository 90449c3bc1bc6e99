// Runs a turn or a goal and follows it to its end, for clients that wait for a result: the CLI, ACP and the SDK.

import { describeGoalEnd, isGoalInProgress } from "../features/goals/state";
import type { Approval } from "../protocol/approval";
import { isKind, TillerError } from "../protocol/errors";
import type { SessionEvent } from "../protocol/events";
import type { Params } from "../protocol/methods";
import type { SessionState } from "../protocol/session";
import { askedWith, dueApprovals } from "../state/approvals";
import { reduce } from "../state/session";
import { isSettled } from "../state/status";
import type { Client } from "./client";
import { followSession, type SessionUpdate } from "./follow";
import { TurnCollector, type TurnObserver, type TurnResult } from "./turn-collector";

export interface Answer extends Omit<Params<"approval/resolve">, "approvalId"> {
  /** The reply's other waiting calls are denied too. */
  deniesRest?: boolean;
}

export interface TurnWatch extends TurnObserver {
  sessionId: string;
  /**
   * Gets each approval of the session, and those of one reply one after another.
   * Returning undefined leaves it for another client. Unless `isOwn` is true, the
   * approval may belong to another client's turn. `closed` aborts once the approval has been answered or withdrawn.
   */
  approve: (approval: Approval, isOwn: boolean, closed?: AbortSignal) => Promise<Answer | undefined>;
  /** Cancels the turn, or withdraws the message if it is still queued. */
  signal?: AbortSignal;
  /**
   * Stops following, and leaves the turn running. The result then holds what arrived so far, with the status
   * `interrupted`.
   */
  leave?: AbortSignal;
}

export interface TurnRequest extends Omit<Params<"turn/start">, "messageId">, TurnWatch {
  /** Also follows the agents that it starts, the turns that they wake, and a goal. */
  untilSettled?: boolean;
}

/** Tells `follow` how to start a piece of work, and how to recognise its beginning and its end. */
interface FollowPlan {
  messageId?: string;
  /** Whether the work has begun. It is asked for the first snapshot, and then with each event. */
  isBegun(state: SessionState, event?: SessionEvent): boolean;
  /** If this is missing, the work ends with its turn. */
  isOver?(state: SessionState): boolean;
  begin?(state: SessionState): Promise<unknown>;
}

export function runTurn(client: Client, request: TurnRequest): Promise<TurnResult> {
  const { sessionId, text, attachments, ifSeq, isHeadless, untilSettled } = request;
  const messageId = `${Date.now().toString(36)}${Math.random().toString(36).slice(2)}`;
  return follow(client, request, {
    messageId,
    isBegun: (_, event) => event?.type === "message.delivered" && event.message.messageId === messageId,
    isOver: untilSettled ? isSettled : undefined,
    begin: () => client.request("turn/start", { sessionId, text, attachments, messageId, ifSeq, isHeadless }),
  });
}

/** Sets a goal. The status is `completed` only if it is reached. */
export function runGoal(
  client: Client,
  watch: TurnWatch,
  goal: Omit<Params<"goal/set">, "sessionId">,
): Promise<TurnResult> {
  return follow(client, watch, {
    isBegun: (_, event) => event?.type === "goal.set",
    isOver: isSettled,
    begin: () => client.request("goal/set", { ...goal, sessionId: watch.sessionId }),
  });
}

/** Follows the rest of a turn that waits for an approval, and puts that to `approve`. */
export function rejoinTurn(client: Client, turnId: string, watch: TurnWatch): Promise<TurnResult> {
  return follow(client, watch, {
    isBegun: ({ turn }) => turn?.turnId === turnId,
    async begin({ turn }) {
      if (turn?.turnId !== turnId)
        throw new TillerError("alreadyResolved", "That turn is over, so it cannot be resumed.");
    },
  });
}

/** Follows work that is under way, with its agents and its goal, until it comes to rest. */
export function rejoinWork(client: Client, watch: TurnWatch): Promise<TurnResult> {
  return follow(client, watch, { isBegun: () => true, isOver: isSettled });
}

/** Follows what a session does unprompted, for as long as an agent or a background command may wake it. */
export function followBackgroundWork(client: Client, watch: TurnWatch): Promise<TurnResult> {
  return follow(client, watch, {
    isBegun: () => true,
    isOver: (state) => isSettled(state) && !state.background.length,
  });
}

async function follow(client: Client, watch: TurnWatch, plan: FollowPlan): Promise<TurnResult> {
  const { sessionId, approve, signal, leave } = watch;
  const { messageId } = plan;
  const collector = new TurnCollector(sessionId, watch);
  const asked = new Map<string, AbortController>();
  let state!: SessionState;
  let lastEnd: Pick<TurnResult, "status" | "error"> = { status: "completed" };
  let isOwn = false;
  let hadGoal = false;
  let hasBegun = false;
  let finish: (result: TurnResult) => void;
  let fail: (error: unknown) => void;
  const ended = new Promise<TurnResult>((resolve, reject) => {
    finish = resolve;
    fail = reject;
  });
  ended.catch(() => undefined); // It may fail before it is awaited.

  function askWhatIsDue(): void {
    for (const approval of dueApprovals(state)) {
      if (asked.has(approval.approvalId)) continue;
      const closed = new AbortController();
      asked.set(approval.approvalId, closed);
      approve(approval, isOwn, closed.signal)
        .then((reply) => reply && send(approval, reply))
        .catch(fail);
    }
  }

  async function send({ approvalId }: Approval, { deniesRest, ...answer }: Answer): Promise<void> {
    const open = state.approvals.find((approval) => approval.approvalId === approvalId);
    const rest = deniesRest && open ? askedWith(open, state.approvals).filter((other) => other !== open) : [];
    // The rest go first, because the turn goes on as soon as this one is answered.
    for (const other of rest) await resolve({ approvalId: other.approvalId, decision: "deny" });
    await resolve({ approvalId, ...answer });
  }

  async function resolve(params: Params<"approval/resolve">): Promise<void> {
    await client.request("approval/resolve", params).catch((error: unknown) => {
      if (!isKind(error, "alreadyResolved")) throw error;
    });
  }

  function end(): void {
    const result = collector.result(lastEnd.status, lastEnd.error);
    finish(plan.isOver && hadGoal && state.goal ? withGoal(result, state.goal) : result);
    isOwn = false;
  }

  function receive(event: SessionEvent): void {
    state = reduce(state, event);
    isOwn ||= plan.isBegun(state, event);
    hadGoal ||= isOwn && isGoalInProgress(state.goal);
    if (isOwn) collector.add(event);
    if (hasBegun && !state.turn?.cancelRequested) askWhatIsDue();
    if (event.type === "approval.resolved") {
      asked.get(event.approvalId)?.abort();
      asked.delete(event.approvalId);
    }
    if (event.type === "message.withdrawn" && event.messageId === messageId) finish(collector.result("cancelled"));
    if (event.type === "turn.ended" || event.type === "session.stopped") lastEnd = event;
    // A message that is held behind a stopped turn will not start by itself.
    const isHeld = state.inboxHeld && state.inbox.some((message) => message.messageId === messageId);
    const isTurnOver = event.type === "turn.ended";
    const isOver = isOwn ? (plan.isOver?.(state) ?? isTurnOver) : isTurnOver && isHeld;
    if (isOver) end();
  }

  async function cancel(): Promise<void> {
    // A message that is still queued is only withdrawn, because the running turn may be another client's.
    const isWithdrawn =
      messageId &&
      !isOwn &&
      (await client.request("message/withdraw", { sessionId, messageId }).then(
        () => true,
        () => false,
      ));
    if (!isWithdrawn) await client.request("turn/cancel", { sessionId });
  }

  function onUpdate(update: SessionUpdate): void {
    if (update.type === "snapshot") {
      state = update.snapshot.state;
      isOwn = plan.isBegun(state);
      if (isOwn) collector.expect(state.turn?.calls.map(({ call }) => call) ?? []);
      if (isOwn && plan.isOver?.(state)) end();
    } else if (update.type === "event") receive(update.event);
    else if (isOwn) {
      if (update.type === "delta") collector.stream(update.delta);
      else collector.rejoin(update.live);
    }
  }

  const stop = await followSession(client, sessionId, onUpdate, (error) => fail(error));
  const stopListeningForFaults = client.on("session/fault", ({ sessionId: id, error }) => {
    if (id === sessionId) fail(new TillerError(error.kind, error.message));
  });
  const onAbort = (): void => void cancel().catch(fail);
  const onLeave = (): void => finish(collector.result("interrupted"));
  leave?.addEventListener("abort", onLeave);
  try {
    if (leave?.aborted) return collector.result("interrupted");
    if (signal?.aborted && !(isOwn as boolean)) return collector.result("cancelled");
    await plan.begin?.(state);
    hasBegun = true;
    askWhatIsDue();
    if (signal?.aborted) onAbort();
    signal?.addEventListener("abort", onAbort);
    return await ended;
  } finally {
    signal?.removeEventListener("abort", onAbort);
    leave?.removeEventListener("abort", onLeave);
    stopListeningForFaults();
    stop();
  }
}

function withGoal(result: TurnResult, goal: NonNullable<TurnResult["goal"]>): TurnResult {
  if (goal.status === "complete" || result.status !== "completed") return { ...result, goal };
  return { ...result, goal, status: "failed", error: { kind: "goalStopped", message: describeGoalEnd(goal) } };
}
