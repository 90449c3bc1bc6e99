// How a session that works unwatched stands: what it follows, what has woken it, and what it has left for the user.

import type { SessionEvent } from "../protocol/events";
import { ROUTER_ID } from "../features/router/protocol";
import type { SessionState } from "../protocol/session";
import type { Message } from "../protocol/turn";
import { narrowestMode } from "./rights";

/** The user's own word, or the Router's, which acts only when the user has spoken to it. */
export function isInstruction({ source, from }: Message): boolean {
  return source === "user" || (source === "agent" && from?.id === ROUTER_ID);
}

export function reduceStanding(state: SessionState, event: SessionEvent): SessionState {
  const changes = changesOf(state, event);
  return changes ? { ...state, ...changes } : state;
}

function changesOf(state: SessionState, event: SessionEvent): Partial<SessionState> | undefined {
  switch (event.type) {
    case "thread.followed":
      return { threads: [...new Set([...state.threads, event.threadId])] };
    case "thread.unfollowed":
      return { threads: state.threads.filter((threadId) => threadId !== event.threadId) };
    case "message.delivered":
      return afterMessage(state, event.message);
    case "session.updated":
      return event.changes.permissionMode && { modeLimit: null };
    case "watchdog.acted":
      return event.finding.action === "paused" && state.kind === "worker"
        ? { pausedFor: event.finding.detail }
        : undefined;
    case "turn.started":
      return { pausedFor: null };
    case "files.changed":
      return event.changes.length && ["captured", "observed"].includes(event.origin) ? { hasChanges: true } : undefined;
    case "changes.applied":
    case "changes.kept":
    case "changes.discarded":
      return { hasChanges: false };
    case "changes.undone":
    case "artifact.imported":
      return { hasChanges: true };
    case "need.dismissed":
      return { dismissedAt: event.at };
    default:
      return undefined;
  }
}

/** A limit lasts at least to the end of the turn that has read its message. */
function afterMessage({ turn, modeLimit, cause }: SessionState, message: Message): Partial<SessionState> {
  const isAfresh = isInstruction(message) && !message.command;
  const woken = { cause: message.source === "trigger" ? (message.from?.name ?? null) : isAfresh ? null : cause };
  if (!message.modeLimit) return isAfresh && !turn?.isLimited ? { ...woken, modeLimit: null } : woken;
  return {
    ...woken,
    modeLimit: narrowestMode(message.modeLimit, modeLimit ?? undefined),
    turn: turn && { ...turn, isLimited: true },
  };
}
