import { commandNameIn } from "../../../../shared/state/wording";
import { t } from "../../../page/webview/l10n";
import { NEW_CHAT, setDraft } from "../drafts";
import { host } from "../host";
import { getChat, setChat } from "../store";
import { commandNamed, withClientCommands } from "./client-commands";
import {
  addToDraft,
  ATTACHMENTS,
  attachmentsOf,
  currentScope,
  joinTexts,
  SET_ASIDE,
  TEXT,
  textOf,
} from "./message-draft";
import { rememberSent } from "./recall";

export type Outcome = { isSent: boolean; unknownCommand?: string };

/**
 * Sends the message box's text, or runs it if it is one of the chat's own commands. A command that does not exist is
 * reported and not sent, unless `isPlainText` is set. The text leaves the box only once the server has stored it.
 */
export async function sendDraft(withSelection: boolean, isPlainText: boolean): Promise<Outcome> {
  const scope = currentScope();
  const typed = textOf(scope);
  const attachments = attachmentsOf(scope);
  const text = typed.trim();
  if (!text && !attachments.length) return { isSent: false };
  setChat({ error: null });

  function clearText(): void {
    const now = textOf(scope);
    const rest = now.startsWith(typed) ? now.slice(typed.length) : now;
    setDraft(scope, TEXT, textOf(scope, SET_ASIDE) ? joinTexts(textOf(scope, SET_ASIDE), rest) : rest);
    setDraft(scope, SET_ASIDE, undefined);
    rememberSent(text);
  }

  const name = isPlainText ? undefined : commandNameIn(text);
  if (name) {
    // The chat's own commands work without the server, and sending any other reports why it cannot be reached.
    const ofServer = await host.listCommands().catch(() => undefined);
    const command = commandNamed(name, withClientCommands(ofServer ?? []));
    if (!command && ofServer) return { isSent: false, unknownCommand: t("There is no command {0}.", `/${name}`) };
    if (!command && ofServer === null)
      return { isSent: false, unknownCommand: t("{0} does not work in this conversation.", `/${name}`) };
    if (command?.run) {
      clearText();
      await command.run(text.slice(name.length + 1).trim()).catch((error: unknown) => {
        addToDraft(scope, typed);
        throw error;
      });
      return { isSent: false };
    }
  }

  const { options } = getChat();
  try {
    if (currentScope() !== scope || !(await host.send({ text, attachments, withSelection, options })))
      return { isSent: false };
    clearText();
    setDraft(
      scope,
      ATTACHMENTS,
      attachmentsOf(scope).filter((one) => !attachments.includes(one)),
    );
    // The model and the effort carry over to the next chat. The mode does not, because it may skip approvals.
    setChat({ options: { ...options, permissionMode: undefined } });
    return { isSent: true };
  } finally {
    if (scope === NEW_CHAT && currentScope() !== NEW_CHAT) moveNewChat(currentScope());
  }
}

/** The first message has created a session, so whatever is left in the message box goes on there. */
function moveNewChat(to: string): void {
  if (textOf(NEW_CHAT)) setDraft(to, TEXT, textOf(NEW_CHAT) + textOf(to));
  addToDraft(to, "", attachmentsOf(NEW_CHAT));
  for (const field of [TEXT, ATTACHMENTS]) setDraft(NEW_CHAT, field, undefined);
}
