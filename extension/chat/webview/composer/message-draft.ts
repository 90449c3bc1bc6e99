// The draft of a chat's next message.

import type { Message } from "../../../../shared/protocol/turn";
import { MAX_ATTACHMENTS, type Attachment } from "../../../../shared/protocol/turn-methods";
import { t } from "../../../page/webview/l10n";
import { draftOf, scopeOf, setDraft } from "../drafts";
import { host } from "../host";
import { focusComposer, getChat } from "../store";

export const TEXT = "text";
export const ATTACHMENTS = "attachments";
/** The text that was in the message box when the user recalled an earlier message. */
export const SET_ASIDE = "set aside";

/** A message has to fit into one frame of the protocol. */
const MAX_ATTACHED_CHARACTERS = 6_000_000;

export function currentScope(): string {
  return scopeOf(getChat());
}

export function textOf(scope: string, field = TEXT): string {
  return (draftOf(scope, field) as string | undefined) ?? "";
}

export function attachmentsOf(scope: string): Attachment[] {
  return (draftOf(scope, ATTACHMENTS) as Attachment[] | undefined) ?? [];
}

/** Adds to a draft, and never replaces what it has. */
export function addToDraft(scope: string, text: string, attachments: Attachment[] = []): void {
  if (text) setDraft(scope, TEXT, joinTexts(textOf(scope), text));
  if (attachments.length) setDraft(scope, ATTACHMENTS, withAttachments(scope, attachments));
}

export function joinTexts(...texts: (string | undefined)[]): string {
  return texts.filter((text) => text?.trim()).join("\n\n");
}

export async function attach(attachments: Attachment[] | Promise<Attachment[]>): Promise<void> {
  const scope = currentScope();
  const all = withAttachments(scope, await attachments);
  if (all.length > MAX_ATTACHMENTS || JSON.stringify(all).length > MAX_ATTACHED_CHARACTERS)
    throw new Error(t("That is too much for one message, which takes {0} attachments and 6 MB.", MAX_ATTACHMENTS));
  setDraft(scope, ATTACHMENTS, all);
  focusComposer();
}

/** Moves a queued message back into the message box. */
export function withdraw(message: Message): Promise<void> {
  const { messageId } = message;
  const sessionId = currentScope();
  return returnToComposer(message, () => host.request("message/withdraw", { sessionId, messageId }));
}

/** If the conversation has been rewound to before a message of the user's, that message comes back. */
export async function returnRewound(checkpointId: string): Promise<void> {
  const at = checkpointId.lastIndexOf("@");
  const sessionId = checkpointId.slice(0, at);
  const seq = Number(checkpointId.slice(at + 1));
  const [event] = (await host.request("session/events", { sessionId, beforeSeq: seq + 1, limit: 1 })).events;
  if (event?.type === "message.delivered" && event.message.source === "user") await returnToComposer(event.message);
}

/** The attachments are fetched first, so that a failure leaves the message where it is. */
async function returnToComposer(message: Message, takeBack?: () => Promise<unknown>): Promise<void> {
  const scope = currentScope();
  const attachments = await host.attachAgain(message);
  await takeBack?.();
  addToDraft(scope, message.text, attachments);
  focusComposer();
}

function withAttachments(scope: string, added: Attachment[]): Attachment[] {
  return [...new Map([...attachmentsOf(scope), ...added].map((one) => [JSON.stringify(one), one])).values()];
}
