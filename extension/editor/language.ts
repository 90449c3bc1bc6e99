// Answers the server's requests to the editor's language servers. It opens no tab, so the focus does not move.

import * as vscode from "vscode";
import {
  SYMBOL_KINDS,
  type CodeSymbol,
  type Diagnostic,
  type EditorHandlers,
  type TextEdit,
} from "../../shared/protocol/editor";
import { textHead } from "../../shared/util/truncate";
import { realPathOf, uriInWorkspace } from "./paths";

/** A language server sends nothing if the diagnostics are unchanged, so the wait needs a timeout. */
const AFTER_CHANGE_WAIT_MS = 1500;
const AFTER_OPEN_WAIT_MS = 500;
/** Syntax errors and type errors often arrive in separate reports. */
const SECOND_REPORT_MS = 250;
const MAX_LOCATIONS = 200;

type LanguageRequest = "editor/diagnostics" | "editor/lookUp" | "editor/symbols" | "editor/rename";

export const languageHandlers: Pick<EditorHandlers, LanguageRequest> = {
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

  async "editor/symbols"({ path }) {
    const uri = uriInWorkspace(path);
    if (!uri) return null;
    await vscode.workspace.openTextDocument(uri);
    const command = "vscode.executeDocumentSymbolProvider";
    return flattened(
      (await vscode.commands.executeCommand<vscode.DocumentSymbol[] | undefined>(command, uri)) ?? [],
      0,
    );
  },

  async "editor/rename"({ path, line, character, newName }) {
    const uri = uriInWorkspace(path);
    if (!uri) return null;
    await vscode.workspace.openTextDocument(uri);
    const edit = await vscode.commands.executeCommand<vscode.WorkspaceEdit | undefined>(
      "vscode.executeDocumentRenameProvider",
      uri,
      new vscode.Position(line - 1, character),
      newName,
    );
    const edits = edit?.entries().flatMap(([target, own]) => {
      return own.map(({ range, newText }) => ({
        path: realPathOf(target),
        start: pointOf(range.start),
        end: pointOf(range.end),
        newText,
      }));
    });
    // A part of a rename would break the code, so one that reaches beyond the workspace is not offered.
    return edits?.every((one) => uriInWorkspace(one.path)) ? edits : null;
  },
};

function flattened(symbols: vscode.DocumentSymbol[], depth: number): CodeSymbol[] {
  return symbols.flatMap(({ name, kind, range, selectionRange, children }) => [
    {
      name,
      kind: SYMBOL_KINDS[kind] ?? "symbol",
      line: selectionRange.start.line + 1,
      endLine: range.end.line + 1,
      depth,
    },
    ...flattened(children, depth + 1),
  ]);
}

function pointOf({ line, character }: vscode.Position): TextEdit["start"] {
  return { line: line + 1, character };
}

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
