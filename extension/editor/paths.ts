// Converts between the server's paths, whose symbolic links are resolved, and the editor's URIs, whose links are not.

import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import * as vscode from "vscode";

export function realPathOf({ fsPath }: vscode.Uri): string {
  return existsSync(fsPath) ? realpathSync.native(fsPath) : fsPath;
}

export function findOpen<T extends { uri: vscode.Uri; isDirty: boolean }>(
  documents: readonly T[],
  path: string,
): T | undefined {
  const same = documents.filter(({ uri }) => uri.scheme === "file" && realPathOf(uri) === path);
  return same.find(({ isDirty }) => isDirty) ?? same[0];
}

/** Returns undefined for a file outside this window's folders. */
export function uriInWorkspace(path: string): vscode.Uri | undefined {
  for (const { uri } of vscode.workspace.workspaceFolders ?? []) {
    const inner = relative(realPathOf(uri), path);
    if (!/^\.\.($|[/\\])/.test(inner) && !isAbsolute(inner)) return vscode.Uri.joinPath(uri, inner);
  }
  return undefined;
}
