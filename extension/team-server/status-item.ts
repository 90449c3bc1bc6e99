import * as vscode from "vscode";
import { withoutLinks } from "../notify";
import type { Server } from "../server/server";
import { t } from "../l10n";
import type { TeamServer } from "./team-server";

/** Names the server and the machine, and says when the server is out of reach or has refused the token. */
export function showTeamServerStatus(teamServer: TeamServer, server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("tiller.team", vscode.StatusBarAlignment.Left);
  item.name = t("Tiller's Server");
  let wasRefused = false;

  function update(): void {
    const { connection, machine } = teamServer;
    if (!connection) return item.hide();
    const status = machine && server.status.kind === "down" ? server.status : connection.status;
    const isRefused = status.kind === "down" && Boolean(status.isRefused);
    const place = `${connection.endpoint.teamServer?.host} · ${machine ?? t("no machine")}`;
    const problem = status.kind === "down" ? status.reason : undefined;
    const icon = { connected: "server", connecting: "loading~spin", down: "debug-disconnect" }[status.kind];
    item.text = `$(${icon}) ${place}`;
    item.tooltip = problem ?? t("Pick the machine that Tiller works on");
    item.accessibilityInformation = { label: [`Tiller: ${place}`, problem].filter(Boolean).join(", "), role: "button" };
    item.backgroundColor = problem ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.command = isRefused ? "tiller.connectToServer" : "tiller.pickMachine";
    item.show();
    if (problem && isRefused && !wasRefused) void offerNewToken(problem);
    if (isRefused || status.kind === "connected") wasRefused = isRefused;
  }

  update();
  return vscode.Disposable.from(item, teamServer.onDidChange(update), server.onDidChangeStatus(update));
}

async function offerNewToken(reason: string): Promise<void> {
  const enter = t("Enter a Token");
  const leave = t("Disconnect");
  const pressed = await vscode.window.showErrorMessage(withoutLinks(reason), enter, leave);
  if (pressed)
    await vscode.commands.executeCommand(pressed === enter ? "tiller.connectToServer" : "tiller.disconnectFromServer");
}
