import * as vscode from "vscode";
import { safeUrl } from "../../shared/client/web-socket";
import { messageOf } from "../../shared/protocol/errors";
import { confirm, inform, withoutLinks, withProgress, type Commands } from "../notify";
import { t } from "../words";
import { machineRow, pickMachine } from "./machine-picker";
import { pairMachine } from "./pairing";
import type { Team } from "./team";

export function teamCommands(team: Team, launcher: string): Commands {
  return {
    "tiller.pickMachine": () => pickMachine(team),
    "tiller.pairMachine": () => pairMachine(team, launcher),
    "tiller.disconnectFromServer": () => team.disconnect(),

    async "tiller.connectToServer"() {
      const box = { title: t("Connect to Server"), ignoreFocusOut: true };
      const typed = await vscode.window.showInputBox({
        ...box,
        prompt: t("The server's address."),
        placeHolder: "wss://tiller.example.com",
        value: team.address,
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
      await withProgress(t("Connecting to {0}…", address), team.connect(address, token.trim()));
      if (!team.machine) await pickMachine(team);
    },

    async "tiller.revokeMachine"() {
      const machines = await team.machines();
      if (!machines?.length) return void inform(t("No machine is paired with this server."));
      const { name } =
        (await vscode.window.showQuickPick(machines.map(machineRow), { title: t("Revoke a Machine") })) ?? {};
      const detail = t("It is cut off for good. Its sessions stay, and go on if a machine of that name is paired.");
      if (!name || !(await confirm(t("Revoke the machine {0}?", name), detail, t("Revoke")))) return;
      await team.requireHub().request("machine/revoke", { name });
      if (name === team.machine) await team.workOn(undefined);
    },
  };
}

/** A machine's address is taken for its server's. */
function addressOf(typed: string): string {
  const { origin, pathname } = safeUrl(typed.trim());
  return origin + pathname.replace(/(\/machines\/[^/]+)?\/*$/, "");
}

function problemWithAddress(typed: string): string | undefined {
  try {
    return void addressOf(typed);
  } catch (error) {
    return withoutLinks(messageOf(error));
  }
}
