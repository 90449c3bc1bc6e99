// The agent's way to the editor's language servers. No tab is opened for it, so the user's focus stays put.

import * as vscode from "vscode";
import type { Diagnostic, EditorHandlers } from "../../shared/protocol/editor";
import { textHead } from "../../shared/util/truncate";
import { realPathOf, uriInWorkspace } from "./paths";

/** A language server says nothing when nothing has changed, so there is no end to wait for. */
const NEWS_WAIT_MS = 1500;
const FIRST_LOOK_WAIT_MS = 500;
/** Syntax and types often come in two reports. */
const SECOND_REPORT_MS = 250;
const MAX_PLACES = 200;

export const languageHandlers: Pick<EditorHandlers, "editor/diagnostics" | "editor/lookUp"> = {
  async "editor/diagnostics"({ path, isChanged }) {
    const uri = uriInWorkspace(path);
    if (!uri) return null;
    const wasLoaded = vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
    const document = await vscode.workspace.openTextDocument(uri).then(undefined, () => undefined);
    if (document && document.languageId !== "plaintext" && (isChanged || !wasLoaded))
      await news(uri, isChanged ? NEWS_WAIT_MS : FIRST_LOOK_WAIT_MS);
    return problemsIn(vscode.languages.getDiagnostics(uri));
  },

  async "editor/lookUp"({ path, line, character, what }) {
    const uri = uriInWorkspace(path);
    if (!uri) return null;
    await vscode.workspace.openTextDocument(uri);
    const command = what === "definition" ? "vscode.executeDefinitionProvider" : "vscode.executeReferenceProvider";
    const found = await vscode.commands.executeCommand<(vscode.Location | vscode.LocationLink)[]>(
      command,
      uri,
      new vscode.Position(line - 1, character),
    );
    const places = found.slice(0, MAX_PLACES).map(async (place) => {
      const [target, { start }] =
        "targetUri" in place
          ? [place.targetUri, place.targetSelectionRange ?? place.targetRange]
          : [place.uri, place.range];
      const { text } = (await vscode.workspace.openTextDocument(target)).lineAt(start.line);
      return { path: realPathOf(target), line: start.line + 1, text: textHead(text.trim(), 300) };
    });
    return Promise.all(places);
  },
};

export function problemsIn(diagnostics: readonly vscode.Diagnostic[]): Diagnostic[] {
  return diagnostics
    .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
    .map(({ range, severity, message }) => ({
      line: range.start.line + 1,
      severity: severity === vscode.DiagnosticSeverity.Error ? "error" : "warning",
      message,
    }));
}

function news(uri: vscode.Uri, waitMs: number): Promise<void> {
  return new Promise((resolve) => {
    const deadline = setTimeout(finish, waitMs);
    const listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      const hasProblems = (): boolean => problemsIn(vscode.languages.getDiagnostics(uri)).length > 0;
      if (uris.some((changed) => changed.toString() === uri.toString()) && hasProblems())
        setTimeout(finish, SECOND_REPORT_MS);
    });
    function finish(): void {
      clearTimeout(deadline);
      listener.dispose();
      resolve();
    }
  });
}
