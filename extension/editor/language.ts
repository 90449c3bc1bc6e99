// Answers the server's requests for diagnostics, definitions and references. It opens no tab, so the focus does not
// move.

import * as vscode from "vscode";
import type { Diagnostic, EditorHandlers } from "../../shared/protocol/editor";
import { textHead } from "../../shared/util/truncate";
import { realPathOf, uriInWorkspace } from "./paths";

/** A language server sends nothing if the diagnostics are unchanged, so the wait needs a timeout. */
const AFTER_CHANGE_WAIT_MS = 1500;
const AFTER_OPEN_WAIT_MS = 500;
/** Syntax errors and type errors often arrive in separate reports. */
const SECOND_REPORT_MS = 250;
const MAX_LOCATIONS = 200;

export const languageHandlers: Pick<EditorHandlers, "editor/diagnostics" | "editor/lookUp"> = {
  async "editor/diagnostics"({ path, isChanged }) {
    const uri = uriInWorkspace(path);
    if (!uri) return null;
    const wasLoaded = vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
    const document = await vscode.workspace.openTextDocument(uri).then(undefined, () => undefined);
    if (document && document.languageId !== "plaintext" && (isChanged || !wasLoaded))
      await waitForDiagnostics(uri, isChanged ? AFTER_CHANGE_WAIT_MS : AFTER_OPEN_WAIT_MS);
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
    const locations = found.slice(0, MAX_LOCATIONS).map(async (location) => {
      const isLink = "targetUri" in location;
      const target = isLink ? location.targetUri : location.uri;
      const { start } = isLink ? (location.targetSelectionRange ?? location.targetRange) : location.range;
      const { text } = (await vscode.workspace.openTextDocument(target)).lineAt(start.line);
      return { path: realPathOf(target), line: start.line + 1, text: textHead(text.trim(), 300) };
    });
    return Promise.all(locations);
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

function waitForDiagnostics(uri: vscode.Uri, waitMs: number): Promise<void> {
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
