import * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import { projectFolders } from "../workspace";
import { bufferHandlers } from "./buffers";
import { languageHandlers } from "./language";
import { realPathOf, uriInWorkspace } from "./paths";

/** Tells a new connection what only this window knows. */
export async function introduceEditor(client: Client): Promise<void> {
  await client.attachEditor({ ...bufferHandlers, ...languageHandlers });
  await shareSettings(client);
}

/** A team's server hears of nothing outside this window's folders, and not of its proxy. */
export async function introduceEditorToTeam(client: Client): Promise<void> {
  const {
    "editor/read": read,
    "editor/reload": reload,
    "editor/write": write,
    "editor/writeCell": writeCell,
  } = bufferHandlers;
  const { "editor/lookUp": lookUp } = languageHandlers;
  const isHere = ({ path }: { path: string }): boolean => Boolean(uriInWorkspace(path));
  await client.attachEditor({
    ...languageHandlers,
    "editor/lookUp": async (params) => (await lookUp(params))?.filter(isHere) ?? null,
    "editor/read": async (params) => (isHere(params) ? read(params) : {}),
    "editor/reload": async (params) => (isHere(params) ? reload(params) : { isCurrent: true }),
    "editor/write": async (params) => (isHere(params) ? write(params) : { isApplied: false }),
    "editor/writeCell": async (params) => (isHere(params) ? writeCell(params) : { isApplied: false }),
  });
}

/** A save that comes while a command runs would otherwise be taken for that command's work. */
export function reportSaves(server: Server): vscode.Disposable {
  function report({ uri }: { uri: vscode.Uri }): void {
    if (uri.scheme !== "file" || server.status.kind !== "connected") return;
    if (server.route.team && !uriInWorkspace(realPathOf(uri))) return;
    server.request("editor/saved", { path: uri.fsPath }).catch(() => undefined);
  }
  const { workspace } = vscode;
  return vscode.Disposable.from(
    workspace.onDidSaveTextDocument(report),
    workspace.onDidSaveNotebookDocument(report),
    ...[workspace.onDidCreateFiles, workspace.onDidDeleteFiles].map((on) =>
      on(({ files }) => files.forEach((uri) => report({ uri }))),
    ),
    workspace.onDidRenameFiles(({ files }) =>
      files.forEach(({ oldUri, newUri }) => [oldUri, newUri].forEach((uri) => report({ uri }))),
    ),
  );
}

export async function shareSettings(client: Client): Promise<void> {
  const http = vscode.workspace.getConfiguration("http");
  // A folder's own settings must not choose the way that the user's keys travel.
  const own = <T>(key: string): T | undefined => http.inspect<T>(key)?.globalValue;
  const network = {
    proxy: own<string>("proxy") || undefined,
    noProxy: own<string[]>("noProxy"),
    systemCertificates: own<boolean>("systemCertificates") ?? true,
  };
  await client.request("network/set", network).catch(reportError);

  // With Workspace Trust turned off, as it is in Cursor, every folder counts as trusted though nobody has said so.
  if (!vscode.workspace.getConfiguration("security.workspace.trust").get("enabled")) return;
  for (const cwd of projectFolders())
    await client.request("folder/trust", { cwd, trusted: vscode.workspace.isTrusted }).catch(reportError);
}
