// The rows for files that changed while a command ran, with no evidence that the command changed them.

import { posix } from "node:path";
import * as vscode from "vscode";
import type { UnattributedFile } from "../../shared/protocol/file-changes";
import { t } from "../l10n";
import { SCHEME, type DiffQuery } from "./diff-uris";

interface Group {
  command: string;
  children: UnattributedFile[];
}

export type UnattributedRow = Group | UnattributedFile;

const STATUSES = { added: t("added"), modified: t("modified"), deleted: t("deleted") };

export function groupByCommand(files: UnattributedFile[]): Group[] {
  const commands = [...new Set(files.map(({ command }) => command))];
  return commands.map((command) => ({ command, children: files.filter((file) => file.command === command) }));
}

export function unattributedItemOf(row: UnattributedRow, sessionId: string): vscode.TreeItem {
  const explanation = t("You may have made this change yourself, so Undo and Rewind leave it alone.");
  if ("children" in row)
    return {
      id: `command ${row.command}`,
      contextValue: "unattributed",
      label: t("Changed while “{0}” ran", row.command),
      tooltip: `${row.command}\n${explanation}`,
      iconPath: new vscode.ThemeIcon("question"),
      collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
    };
  const folder = posix.dirname(row.path);
  const sides = (["before", "after"] as const).map((side) => {
    const address: DiffQuery = { sessionId, path: row.path, side, contentId: row[side] };
    return vscode.Uri.from({ scheme: SCHEME, path: `/${posix.basename(row.path)}`, query: JSON.stringify(address) });
  });
  const title = `${posix.basename(row.path)} (${t("Changed while “{0}” ran", row.command)})`;
  return {
    id: `unattributed ${row.path}`,
    contextValue: "unattributed",
    label: posix.basename(row.path),
    resourceUri: sides[1],
    description: [STATUSES[row.status], folder !== "." && folder].filter(Boolean).join(" · "),
    tooltip: `${row.path}\n${explanation}`,
    command: { command: "vscode.diff", title: t("Review"), arguments: [...sides, title] },
  };
}
