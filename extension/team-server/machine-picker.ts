import { sep } from "node:path";
import * as vscode from "vscode";
import type { Machine } from "../../shared/features/machines/protocol";
import { revealHidden } from "../../shared/state/wording";
import { realPathOf } from "../editor/paths";
import { t } from "../words";
import { projectFolder } from "../workspace";
import type { Team } from "./team";

type Row = vscode.QuickPickItem & { name?: string; command?: string };

export async function pickMachine(team: Team): Promise<void> {
  const picked = await vscode.window.showQuickPick(rowsOf(team), {
    title: t("Machines on {0}", team.address ?? ""),
    placeHolder: t("Where shall this window's chat work?"),
    matchOnDetail: true,
    ignoreFocusOut: true,
  });
  if (picked?.command) await vscode.commands.executeCommand(picked.command);
  else if (picked) await team.workOn(picked.name);
}

/** With the server out of reach, the user can still go back to their own daemon. */
async function rowsOf(team: Team): Promise<Row[]> {
  const machines = team.requireHub().status.kind === "down" ? null : await team.machines();
  const action = (label: string, icon: string, command: string): Row => ({
    label,
    command,
    iconPath: new vscode.ThemeIcon(icon),
  });
  const places: Row[] = [
    ...(machines ?? []).map(machineRow),
    {
      label: t("No machine"),
      detail: t("The chat stays on this computer. The server only runs remote jobs."),
      iconPath: new vscode.ThemeIcon("home"),
    },
  ];
  return [
    ...places.map((row) =>
      row.name === team.machine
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
    !holdsProject(folders) && t("does not lend this window's folder"),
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

function holdsProject(folders: string[]): boolean {
  const project = projectFolder();
  return !project || folders.some((folder) => (realPathOf(vscode.Uri.file(project)) + sep).startsWith(folder + sep));
}
