// Going on after a failure or a stop, without the user having to write anything.

import type { Draft } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import type { Message } from "../../../shared/protocol/turn";
import { hasWork } from "../../../shared/state/status";
import { canRetry } from "../../../shared/state/view";
import type { Hosts } from "../../platform/store/hosts";
import type { Store } from "../../platform/store/store";
import { newMessage } from "./post";

const RETRY_NOTE =
  "The last turn ended before its work was done, and the user has pressed Retry. Go on from where it ended.";

/** The message that continues the last turn, if that has ended early and nothing else is about to run. */
export async function retryMessage(hosts: Hosts, store: Store, state: SessionState): Promise<Message | undefined> {
  if (!canRetry(state) || hasWork(state) || state.inbox.some(({ isRetry }) => isRetry)) return undefined;
  const command = await unfinishedCommand(store, state);
  if (command) return copyOf(hosts, command);
  const fields = { source: "tiller", delivery: "steer", isRetry: true } as const;
  return newMessage(hosts, { ...fields, text: "Retry", expansion: RETRY_NOTE, attachments: [] });
}

/** The held messages are queued anew, so that they wake the session as a new message would. */
export function requeueHeld(hosts: Hosts, { inbox, inboxHeld }: SessionState): Draft[] {
  const held = inboxHeld ? inbox.filter(({ source }) => source === "user") : [];
  return held.flatMap((message): Draft[] => [
    { type: "message.withdrawn", messageId: message.messageId },
    { type: "message.queued", message: copyOf(hosts, message) },
  ]);
}

/** A slash command never reaches the model, so there is nothing to continue, and it has to run again. */
async function unfinishedCommand(store: Store, { sessionId, seq }: SessionState): Promise<Message | undefined> {
  const [last] = await store.latestOfType(sessionId, "message.delivered", 1);
  if (!last?.message.command) return undefined;
  const later = await store.eventsAfter(sessionId, last.seq, seq - last.seq);
  return later.some(({ type }) => type === "command.finished") ? undefined : last.message;
}

function copyOf(hosts: Hosts, message: Message): Message {
  const { messageId: _messageId, turnId: _turnId, acceptedBy: _acceptedBy, ...fields } = message;
  return newMessage(hosts, fields);
}
