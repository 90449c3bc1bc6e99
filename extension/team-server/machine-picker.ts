import { sep } from "node:path";
import * as vscode from "vscode";
import type { Machine } from "../../shared/features/machines/protocol";
import { revealHidden } from "../../shared/state/wording";
import { realPathOf } from "../editor/paths";
import { t } from "../l10n";
import { projectFolder } from "../workspace";
import type { TeamServer } from "./team-server";

type Row = vscode.QuickPickItem & { name?: string; command?: string };

export async function pickMachine(teamServer: TeamServer): Promise<void> {
  const picked = await vscode.window.showQuickPick(rowsOf(teamServer), {
    title: t("Machines on {0}", teamServer.address ?? ""),
    placeHolder: t("Where shall this window's chat work?"),
    matchOnDetail: true,
    ignoreFocusOut: true,
  });
  if (picked?.command) await vscode.commands.executeCommand(picked.command);
  else if (picked) await teamServer.workOn(picked.name);
}

/** If the server is unreachable, the list still lets the user go back to their own daemon. */
async function rowsOf(teamServer: TeamServer): Promise<Row[]> {
  const machines = teamServer.requireConnection().status.kind === "down" ? null : await teamServer.machines();
  const action = (label: string, icon: string, command: string): Row => ({
    label,
    command,
    iconPath: new vscode.ThemeIcon(icon),
  });
  const choices: Row[] = [
    ...(machines ?? []).map(machineRow),
    {
      label: t("No machine"),
      detail: t("The chat stays on this computer. The server only runs remote jobs."),
      iconPath: new vscode.ThemeIcon("home"),
    },
  ];
  return [
    ...choices.map((row) =>
      row.name === teamServer.machine
        ? { ...row, description: [row.description, t("current")].filter(Boolean).join(" · ") }
        : row,
    ),
    { label: "", kind: vscode.QuickPickItemKind.Separator },
    ...(machines ? [action(t("Pair a Machine"), "add", "tiller.pairMachine")] : []),
    ...(machines?.length ? [action(t("Revoke a Machine"), "trash", "tiller.revokeMachine")] : []),
    action(t("Disconnect from Server"), "debug-disconnect", "tiller.disconnectFromServer"),
  ];
}

export function machineRow({ name, isOnline, isReadOnly, folders }: Machine): Row {
  const traits = [
    isOnline ? t("online") : t("offline"),
    isReadOnly && t("read-only"),
    !sharesProject(folders) && t("does not share this window's folder"),
  ];
  return {
    name,
    label: name,
    description: traits.filter(Boolean).join(" · "),
    // The picker would draw `$(name)` as an icon.
    detail: revealHidden(folders.join(", ")).replaceAll("$(", "\\$("),
    iconPath: new vscode.ThemeIcon(isOnline ? "vm-active" : "vm-outline"),
  };
}

function sharesProject(folders: string[]): boolean {
  const project = projectFolder();
  return !project || folders.some((folder) => (realPathOf(vscode.Uri.file(project)) + sep).startsWith(folder + sep));
}
