import type { featureStateFields } from "../features";
import { featureFolds } from "../features/folds";
import { isInstruction } from "../features/router/instructions";
import type { SessionEvent } from "../protocol/events";
import type { Usage } from "../protocol/model";
import type { OpenCall, SessionState, Turn } from "../protocol/session";
import type { Message } from "../protocol/turn";
import { afterOwnEdit, blockingApproval } from "./approvals";
import { assignedInVersion1 } from "./assignment";
import { reduceBackground } from "./background";
import { narrowestMode } from "./rights";
import { startOf } from "./wording";

/**
 * Raise this when `SessionState` or `reduce` changes. A stored state of an earlier version is rebuilt from its log,
 * and the store refuses one of a later version.
 */
export const STATE_VERSION = 9;

export const NO_USAGE: Usage = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0, costUsd: 0 };

/** The options with which a user organises sessions, as a new session has them. */
export const DEFAULT_LIST_OPTIONS = { label: "", pinned: false, archived: false, tags: [], metadata: {} };

export function initialState(sessionId: string, created: SessionEvent<"session.created">): SessionState {
  const { type: _, id, parentId: _parent, version: _version, at, ...fields } = created;
  const core: Omit<SessionState, keyof typeof featureStateFields> = {
    ...fields,
    ...assignedInVersion1(created),
    sessionId,
    lastEventId: id,
    createdAt: at,
    updatedAt: at,
    activeAt: at,
    placedAt: at,
    rewinds: [],
    inbox: [],
    inboxHeld: false,
    turn: null,
    lastTurnStatus: null,
    lastTurnError: null,
    approvals: [],
    tasks: [],
    modeLimit: null,
    proposalIds: [],
    chatter: 0,
    todos: [],
    background: [],
    compactionFailures: 0,
    usage: NO_USAGE,
    pricedUsd: 0,
    context: { tokens: 0, window: null },
  };
  return Object.assign(core, ...featureFolds.map((fold) => fold.initial?.(created))) as SessionState;
}

/** The server and every view run this same fold, so they agree. */
export function reduce(state: SessionState, event: SessionEvent): SessionState {
  if (event.seq <= state.seq) return state; // A reconnect may replay events that the snapshot already holds.
  const spend = "usage" in event && {
    usage: addUsage(state.usage, event.usage),
    pricedUsd: state.pricedUsd + (event.usage.costUsd ?? 0),
  };
  const position = { seq: event.seq, lastEventId: event.id, updatedAt: event.at };
  const background = reduceBackground(state, event);
  const next = { ...state, ...changesOf(state, event), ...spend, ...position, background };
  for (const fold of featureFolds) Object.assign(next, fold.reduce?.(next, event));
  return next;
}

function changesOf(state: SessionState, event: SessionEvent): Partial<SessionState> {
  const inTurn = (changes: Partial<Turn>): Partial<SessionState> => ({
    turn: state.turn && { ...state.turn, ...changes },
  });
  const calls = state.turn?.calls ?? [];
  const inCall = (callId: string, changes: Partial<OpenCall>): Partial<SessionState> =>
    inTurn({ calls: calls.map((open) => (open.call.callId === callId ? { ...open, ...changes } : open)) });
  const inboxWithout = (id: string): SessionState["inbox"] => state.inbox.filter(({ messageId }) => messageId !== id);

  switch (event.type) {
    case "session.updated":
      return {
        ...event.changes,
        // Another model may not need the key that the turn waits for, or share the rate limit.
        ...(event.changes.model && inTurn({ waitingForKey: null, retry: null })),
        ...(event.changes.permissionMode && { modeLimit: null }),
      };
    case "session.moved": {
      const { cwd, workDir, worktree, project, folderId } = event;
      return { cwd, workDir, worktree, project, folderId, placedAt: event.at };
    }
    case "session.assigned":
      return { assignment: event.assignment };
    case "command.finished":
      return inTurn({ commands: state.turn?.commands.slice(1) });
    case "context.overflowed":
      return inTurn({ overflow: "refused", retry: null });
    case "context.compacted":
      return {
        ...inTurn({ overflow: state.turn?.overflow ? "compacted" : null, retry: null }),
        compactionFailures: 0,
        context: { ...state.context, tokens: event.tokensAfter },
      };
    case "context.resultsDropped":
      return { context: { ...state.context, tokens: event.tokensAfter } };
    case "context.compactionFailed":
      return { compactionFailures: state.compactionFailures + 1 };
    case "message.queued":
      return {
        inbox: [...state.inbox, event.message],
        inboxHeld: state.inboxHeld && !mayWake(state, event.message),
        archived: false,
        activeAt: event.at,
        title: state.title || startOf(event.message.text) || startOf(event.message.attachments[0]?.path ?? ""),
        ...inTurn({ waitingForKey: null }), // The process that took the message may have the key.
      };
    case "message.withdrawn":
      return { inbox: inboxWithout(event.messageId) };
    case "message.delivered": {
      const { messageId, command, source, chatter, modeLimit } = event.message;
      const work = command ? { commands: [...(state.turn?.commands ?? []), command] } : { answered: false };
      // Only a message that a model wrote has a chatter score. Any other resets the score, except a report of a task's end.
      const resetsChatter = chatter === undefined && source !== "task";
      return {
        inbox: inboxWithout(messageId),
        chatter: resetsChatter ? 0 : Math.max(state.chatter, chatter ?? 0),
        modeLimit: modeLimitAfter(state, event.message),
        ...(source === "user" && { isHeadless: event.message.isHeadless }),
        ...inTurn({ ...work, ...(modeLimit && { isLimited: true }) }),
      };
    }
    case "turn.started":
      return { turn: newTurn(event) };
    case "session.stopped":
      return { inboxHeld: true, lastTurnStatus: event.status };
    case "task.started":
      return {
        tasks: [...state.tasks, event.task],
        ...(event.callId && inCall(event.callId, { taskId: event.task.taskId })),
      };
    case "task.ended":
      return {
        tasks: state.tasks.filter(({ taskId }) => taskId !== event.taskId),
        ...(state.turn?.isWaitingForTasks && inTurn({ isWaitingForTasks: false })),
      };
    case "turn.waitingForTasks":
      return inTurn({ isWaitingForTasks: true });
    case "proposal.filed":
      return { proposalIds: [...state.proposalIds, event.proposal.proposalId] };
    case "proposal.resolved": {
      const others = state.proposalIds.filter((id) => id !== event.proposalId);
      return { proposalIds: event.status === "pending" ? [...others, event.proposalId] : others };
    }
    case "turn.cancelRequested":
      return { inboxHeld: true, ...inTurn({ cancelRequested: true }) };
    case "turn.waitingForKey":
      return inTurn({ waitingForKey: event.provider });
    case "turn.waitingForMachine":
      return inTurn({ waitingForMachine: { name: event.name, isParked: event.isParked } });
    case "turn.resumed":
      return inTurn({ waitingForKey: null, waitingForMachine: undefined });
    case "turn.ended":
      return {
        turn: null,
        activeAt: event.at,
        lastTurnStatus: event.status,
        lastTurnError: event.error?.message ?? null,
        inboxHeld: state.inboxHeld || event.status === "interrupted",
      };
    case "model.replied": {
      const { parts, usage, stopReason, contextWindow, isWindowEstimate, followUp } = event;
      const opened = parts.flatMap((part) =>
        part.type === "toolCall" ? [{ call: part.call, started: false, answer: null }] : [],
      );
      return {
        ...inTurn({
          calls: opened,
          answered: !opened.length && stopReason !== "aborted" && !followUp,
          followUps: followUp ? (state.turn?.followUps ?? 0) + 1 : undefined,
          retry: null,
          overflow: null,
          replies: (state.turn?.replies ?? 0) + 1,
          hasWorked: state.turn?.hasWorked || opened.some(({ call }) => call.name !== "SendMessage"),
        }),
        ...(usage.inputTokens && {
          context: {
            tokens: usage.inputTokens + usage.outputTokens,
            window: contextWindow,
            ...(isWindowEstimate && { isWindowEstimate }),
          },
        }),
      };
    }
    case "model.retrying": {
      const { error, isRateLimit, retryAt: at } = event;
      const last = state.turn?.retry;
      const failures = last && last.isRateLimit === isRateLimit ? last.failures + 1 : 1;
      const since = last?.since ?? event.at;
      return inTurn({ retry: { failures, kind: error.kind, isRateLimit, since, at, reason: error.message } });
    }
    case "turn.retryRequested": {
      const last = state.turn?.retry ?? null;
      // The user is still there, so the count and the clock start again.
      const retry = last && { ...last, failures: 0, since: event.at, at: event.at };
      return inTurn({ retry, retriesRequested: (state.turn?.retriesRequested ?? 0) + 1 });
    }
    case "approval.requested": {
      const { type: _, seq: _seq, id: _id, parentId: _parent, version: _version, at: _at, ...approval } = event;
      return { approvals: [...state.approvals, approval], ...(!event.asker && inCall(event.callId, { answer: null })) };
    }
    case "approval.resolved": {
      const approval = state.approvals.find(({ approvalId }) => approvalId === event.approvalId);
      if (!approval) return {};
      const { decision, note, answers, editedPlan, permissionMode, isHeadless } = event;
      const approvals = state.approvals.filter((other) => other !== approval);
      const answer = {
        allowed: decision === "allow",
        binding: approval.binding,
        note,
        answers,
        editedPlan,
        permissionMode,
        isHeadless,
      };
      const { turn } = inCall(approval.callId, { answer: decision === "withdrawn" ? null : answer });
      if (approval.asker || !turn) return { approvals };
      const waitedMs = blockingApproval(state) || approval.access === "network" ? event.at - state.updatedAt : 0;
      return {
        approvals,
        isHeadless: isHeadless ?? state.isHeadless,
        turn: { ...turn, startedAt: turn.startedAt + waitedMs },
      };
    }
    case "tool.started":
      return inCall(event.callId, { started: true });
    case "tool.finished": {
      const rebound = afterOwnEdit(state, event);
      return {
        ...inTurn({ calls: rebound.calls.filter(({ call }) => call.callId !== event.callId) }),
        approvals: rebound.approvals,
        todos: event.todos ?? state.todos,
      };
    }
    case "shell.changed":
      return { shell: event.shell };
    case "conversation.rewound":
      return {
        inbox: state.inbox.filter(({ source }) => source === "user"),
        rewinds: [...state.rewinds, { seq: event.seq, toSeq: event.toSeq }],
        todos: event.todos,
        shell: event.shell,
        context: { ...state.context, tokens: event.contextTokens },
        compactionFailures: 0,
        lastTurnStatus: null,
      };
    default:
      return {};
  }
}

/** A message can narrow the session's mode. The next instruction lifts that, but not in the turn that read the message. */
function modeLimitAfter({ turn, modeLimit }: SessionState, message: Message): SessionState["modeLimit"] {
  if (message.modeLimit) return narrowestMode(message.modeLimit, modeLimit ?? undefined);
  return isInstruction(message) && !message.command && !turn?.isLimited ? null : modeLimit;
}

/**
 * After a stop, only a retry or a message from the user, the Router or the session's parent restarts the session. A
 * dispatch has no user, so any message restarts it.
 */
function mayWake({ lineage, kind }: SessionState, message: Message): boolean {
  const { source, from, isRetry } = message;
  const isFromParent = source === "agent" && from?.id === lineage?.parentId;
  return isInstruction(message) || Boolean(isRetry) || isFromParent || kind === "dispatch";
}

function newTurn({ turnId, at }: SessionEvent<"turn.started">): Turn {
  return {
    turnId,
    startedAt: at,
    replies: 0,
    isChecked: false,
    hasWorked: false,
    calls: [],
    answered: true,
    commands: [],
    overflow: null,
    cancelRequested: false,
    waitingForKey: null,
    retry: null,
  };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
    ...((a.isEstimate || b.isEstimate) && { isEstimate: true }),
  };
}

/** Returns the user's own folders of a session, with the main folder first. */
export function foldersOf({ cwd, roots }: Pick<SessionState, "cwd" | "roots">): string[] {
  return [cwd, ...roots];
}

/** The session whose review and checkpoints have this one's changes. */
export function ownerOf({ lineage, sessionId }: SessionState): string {
  return lineage?.ownerId ?? sessionId;
}

/** The user's own session, which this one is or works for. */
export function rootOf({ lineage, sessionId }: SessionState): string {
  return lineage?.rootId ?? sessionId;
}

export function usageSince(now: Usage, before: Usage): Usage {
  return {
    inputTokens: now.inputTokens - before.inputTokens,
    cacheReadTokens: now.cacheReadTokens - before.cacheReadTokens,
    cacheWriteTokens: now.cacheWriteTokens - before.cacheWriteTokens,
    outputTokens: now.outputTokens - before.outputTokens,
    costUsd: now.costUsd === null ? null : now.costUsd - (before.costUsd ?? 0),
    ...(now.isEstimate && { isEstimate: true }),
  };
}
