// The mentions that only the editor can resolve: `@problems`, `@terminal`, and symbols. The server resolves paths.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { mentionsIn } from "../../shared/features/mentions/parse";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { shortPath } from "../../shared/state/wording";
import { textTail } from "../../shared/util/truncate";
import type { FoundSymbol } from "../chat/composer-messages";
import { projectFolder, projectFolders } from "../workspace";
import { problemsIn } from "./language";
import { pathOf } from "./paths";

const MAX_PROBLEMS = 200;
const MAX_TERMINAL_CHARACTERS = 20_000;
const MAX_SUGGESTED_SYMBOLS = 8;
/** A name that several symbols have attaches only the first of them. */
const MAX_NAMESAKES = 3;
/** A language server that is still starting must not hold up a message. */
const SYMBOL_WAIT_MS = 2000;
const IDENTIFIER = /^(?!L\d+$)[\p{L}_$][\p{L}\p{N}_$]*$/u;

export async function editorAttachments(text: string): Promise<Attachment[]> {
  const found = mentionsIn(text).map(async ({ name }) => {
    const attachments = await attachmentsFor(name);
    return attachments.map((attachment) => ({ ...attachment, mention: name }));
  });
  return (await Promise.all(found)).flat();
}

export async function searchSymbols(query: string): Promise<FoundSymbol[]> {
  const symbols = IDENTIFIER.test(query) ? await workspaceSymbols(query) : [];
  const rank = (symbol: vscode.SymbolInformation): number =>
    Number(!nameOf(symbol).toLowerCase().startsWith(query.toLowerCase()));
  return symbols
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_SUGGESTED_SYMBOLS)
    .map((symbol) => ({
      name: nameOf(symbol),
      path: shortPath(projectFolder() ?? "", pathOf(symbol.location.uri)),
      icon: `symbol${vscode.SymbolKind[symbol.kind].replace(/[A-Z]/g, "-$&").toLowerCase()}`,
    }));
}

async function attachmentsFor(mention: string): Promise<Attachment[]> {
  if (mention === "problems") return [{ path: "@problems", text: problems() }];
  if (mention === "terminal") return [{ path: "@terminal", text: await terminal() }];
  const [, file, name = ""] = /^(?:(.+)#)?(.*)$/.exec(mention) ?? [];
  if (!IDENTIFIER.test(name) || pathNamed(mention)) return [];
  const paths = file
    ? [pathNamed(file) ?? []].flat()
    : (await workspaceSymbols(name)).filter((one) => nameOf(one) === name).map(({ location }) => pathOf(location.uri));
  const found = [...new Set(paths)].slice(0, MAX_NAMESAKES).map((path) => definitionsIn(path, name).catch(() => []));
  return (await Promise.all(found)).flat().slice(0, MAX_NAMESAKES);
}

function pathNamed(name: string): string | undefined {
  return projectFolders()
    .map((folder) => resolve(folder, name))
    .find((path) => existsSync(path));
}

async function workspaceSymbols(query: string): Promise<vscode.SymbolInformation[]> {
  const symbols = await ask<vscode.SymbolInformation>("vscode.executeWorkspaceSymbolProvider", query);
  // A language server also knows the files that were opened from outside the workspace, such as a worktree's copies.
  return symbols.filter(
    (symbol) => vscode.workspace.getWorkspaceFolder(symbol.location.uri) && IDENTIFIER.test(nameOf(symbol)),
  );
}

/** The file's own symbols have the range of the whole definition, while a workspace symbol may have only its name's. */
async function definitionsIn(path: string, name: string): Promise<Attachment[]> {
  const document = await vscode.workspace.openTextDocument(path);
  const withInner = (symbol: vscode.DocumentSymbol): vscode.DocumentSymbol[] => [
    symbol,
    ...symbol.children.flatMap(withInner),
  ];
  const symbols = await ask<vscode.DocumentSymbol>("vscode.executeDocumentSymbolProvider", document.uri);
  return symbols
    .flatMap(withInner)
    .filter((symbol) => nameOf(symbol) === name)
    .map(({ range: { start, end } }) => {
      const text = document.getText(new vscode.Range(start.line, 0, end.line, Number.MAX_SAFE_INTEGER));
      return { path, selection: { startLine: start.line + 1, endLine: end.line + 1, text } };
    });
}

async function ask<T>(command: string, argument: unknown): Promise<T[]> {
  const answer = vscode.commands.executeCommand<T[] | undefined>(command, argument).then(undefined, () => undefined);
  return (await Promise.race([answer, sleep(SYMBOL_WAIT_MS, undefined, { ref: false })])) ?? [];
}

/** Some language servers add a function's parameters to its name. */
function nameOf({ name }: { name: string }): string {
  return name.replace(/\(.*/s, "");
}

function problems(): string {
  const lines = vscode.languages.getDiagnostics().flatMap(([uri, diagnostics]) => {
    return problemsIn(diagnostics).map(
      ({ line, severity, message }) => `${vscode.workspace.asRelativePath(uri)}:${line} ${severity}: ${message}`,
    );
  });
  const more = lines.length > MAX_PROBLEMS ? [`(${lines.length - MAX_PROBLEMS} more are left out.)`] : [];
  return [...lines.slice(0, MAX_PROBLEMS), ...more].join("\n") || "The editor reports no problems.";
}

/**
 * Reads the terminal through the clipboard, because no stable API reads its screen and shell integration drops the
 * output of quick commands.
 */
async function terminal(): Promise<string> {
  if (!vscode.window.activeTerminal) return "No terminal is open.";
  const { clipboard } = vscode.env;
  const savedClipboard = await clipboard.readText();
  try {
    // Otherwise a failed copy would send the user's own clipboard to the model.
    await clipboard.writeText("");
    for (const step of ["selectAll", "copySelection", "clearSelection"])
      await vscode.commands.executeCommand(`workbench.action.terminal.${step}`);
    return textTail((await clipboard.readText()).trim(), MAX_TERMINAL_CHARACTERS) || "The terminal is empty.";
  } finally {
    await clipboard.writeText(savedClipboard);
  }
}
