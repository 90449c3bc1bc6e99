// The slash commands that act on the chat itself. A command of the server's or the user's with the same name comes first.

import type { SlashCommandInfo } from "../../../../shared/protocol/command";
import { canBranch } from "../../../../shared/state/view";
import { t } from "../../../page/webview/l10n";
import { NEW_CHAT } from "../drafts";
import { host } from "../host";
import { getChat, setChat } from "../store";
import { addToDraft } from "./message-draft";
import { chooseModel } from "./options";

export type Command = SlashCommandInfo & { run?: (args: string) => Promise<unknown> };

const CLIENT_COMMANDS: Command[] = [
  { name: "clear", description: t("Start a new chat. This one stays in the history."), run: startNewChat },
  { name: "new", description: t("Start a new chat. This one stays in the history."), run: startNewChat },
  { name: "model", description: t("Pick the model"), argumentHint: "[PROVIDER/MODEL]", run: chooseModel },
  { name: "resume", description: t("Open an earlier chat"), run: async () => setChat({ isInHistory: true }) },
  { name: "rewind", description: t("Go back to a checkpoint"), run: () => host.run("rewind") },
];

export function withClientCommands(ofServer: SlashCommandInfo[]): Command[] {
  const { view } = getChat();
  const offered = CLIENT_COMMANDS.filter(({ name }) => name !== "rewind" || !view || canBranch(view.state));
  return [...ofServer, ...offered.filter(({ name }) => !commandNamed(name, ofServer))];
}

export function commandNamed(typed: string, commands: Command[]): Command | undefined {
  return commands.find(({ name }) => name.toLowerCase() === typed.normalize().toLowerCase());
}

/** What follows the command waits in the new chat's message box. */
async function startNewChat(text: string): Promise<void> {
  await host.openSession();
  addToDraft(NEW_CHAT, text);
}
