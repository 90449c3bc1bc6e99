import * as vscode from "vscode";
import { safeUrl } from "../../shared/client/web-socket";
import { messageOf } from "../../shared/protocol/errors";
import { confirm, inform, withoutLinks, withProgress, type Commands } from "../notify";
import { t, translateMessage } from "../l10n";
import { machineRow, pickMachine } from "./machine-picker";
import { pairMachine } from "./pairing";
import type { TeamServer } from "./team-server";

export function teamServerCommands(teamServer: TeamServer, launcher: string): Commands {
  return {
    "tiller.pickMachine": () => pickMachine(teamServer),
    "tiller.pairMachine": () => pairMachine(teamServer, launcher),
    "tiller.disconnectFromServer": () => teamServer.disconnect(),

    async "tiller.connectToServer"() {
      const box = { title: t("Connect to Server"), ignoreFocusOut: true };
      const typed = await vscode.window.showInputBox({
        ...box,
        prompt: t("The server's address."),
        placeHolder: "wss://tiller.example.com",
        value: teamServer.address,
        validateInput: problemWithAddress,
      });
      if (!typed) return;
      const address = addressOf(typed);
      const token = await vscode.window.showInputBox({
        ...box,
        prompt: t("Your token for {0}. It is kept in the editor's secret storage.", address),
        password: true,
        validateInput: (text) => (/^\s*[!-~]+\s*$/.test(text) ? undefined : t("Paste the token that you were given.")),
      });
      if (!token) return;
      await withProgress(t("Connecting to {0}…", address), teamServer.connect(address, token.trim()));
      if (!teamServer.machine) await pickMachine(teamServer);
    },

    async "tiller.revokeMachine"() {
      const machines = await teamServer.machines();
      if (!machines?.length) {
        void inform(t("No machine is paired with this server."));
        return;
      }
      const { name } =
        (await vscode.window.showQuickPick(machines.map(machineRow), { title: t("Revoke a Machine") })) ?? {};
      const detail = t(
        "It loses access permanently. Its sessions are kept, and continue if you pair a machine with the same name.",
      );
      if (!name || !(await confirm(t("Revoke the machine {0}?", name), detail, t("Revoke")))) return;
      await teamServer.requireConnection().request("machine/revoke", { name });
      if (name === teamServer.machine) await teamServer.workOn(undefined);
    },
  };
}

/** Returns the server's address, even if the user pasted the address of one of its machines. */
function addressOf(typed: string): string {
  const { origin, pathname } = safeUrl(typed.trim());
  return origin + pathname.replace(/(\/machines\/[^/]+)?\/*$/, "");
}

function problemWithAddress(typed: string): string | undefined {
  try {
    addressOf(typed);
    return undefined;
  } catch (error) {
    return withoutLinks(translateMessage(messageOf(error)));
  }
}
