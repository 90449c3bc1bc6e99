// The declarations of a file, and those of the workspace that have a name.

import type { CodeSymbol } from "../../../../shared/protocol/editor";
import { messageOf } from "../../../../shared/protocol/errors";
import { locate } from "../../../core/approvals/access";
import { ToolError, type PreparedCall, type ToolContext } from "../../../core/tools/tool";
import { languageOf } from "../../../platform/environment/language-servers/languages";
import { displayPath } from "../../../platform/environment/paths";
import { askEditor, askServer, MAX_OPENED_FILES, requireDocument, requireServer } from "./asking";
import type { LookUpInput } from "./look-up-input";
import { byServer, documentsAt } from "./servers";
import { findSources, literal, wholeWord } from "./sources";

type Found = CodeSymbol & { path: string };

const MAX_SHOWN = 300;
const MAX_FILES_FOR_EDITOR = 20;
const HAVE_LOCALS = ["function", "method", "constructor", "variable", "constant", "property"];

export async function prepareSymbols(
  { file_path = ".", symbol }: LookUpInput,
  context: ToolContext,
): Promise<PreparedCall> {
  const { path, alias, kind } = await locate(context.environment, context.workDir, file_path);
  return {
    access: { kind: "read", path, alias },
    async run() {
      if (kind !== "folder") return { output: await outline(context, path, symbol) };
      if (!symbol) throw new ToolError("symbols needs file_path for a file's outline, or symbol for a name to find.");
      return { output: await search(context, path, symbol) };
    },
  };
}

async function outline(context: ToolContext, path: string, name = ""): Promise<string> {
  const document = await requireDocument(context, path);
  const symbols =
    (await askEditor(context, "editor/symbols", { path })) ??
    (await askServer(context, requireServer(context, path), [document], { kind: "symbols", paths: [path] }));
  const rows = withoutLocals(symbols)
    .filter((symbol) => hasInName(symbol, name))
    .sort((a, b) => a.line - b.line || a.depth - b.depth)
    .map((symbol) => `${"  ".repeat(symbol.depth)}${rangeOf(symbol)} ${symbol.kind} ${symbol.name}`);
  return listOf(rows) || "The language server found no such declaration in this file.";
}

/** It outlines the files that have the name, since a server's own search covers only the projects that it has loaded. */
async function search(context: ToolContext, folder: string, name: string): Promise<string> {
  const [exact, partial] = await Promise.all(
    [wholeWord(name), `(?i)${literal(name)}`].map((pattern) => findSources(context, folder, { patterns: [pattern] })),
  );
  const paths = [...new Set([...(exact ?? []), ...(partial ?? [])])];
  const found: Found[] = [];
  const notes = new Set<string>();
  const forEditor = paths.filter((path) => !languageOf(path) && !/\.(md|txt|json|ya?ml|lock)$/i.test(path));
  for (const { server, files } of byServer(
    context,
    paths.map((path) => ({ path })),
  )) {
    const own = files.slice(0, MAX_OPENED_FILES).map(({ path }) => path);
    if (files.length > own.length)
      notes.add(`Only ${own.length} of the ${files.length} files with that text were looked at.`);
    const documents = await documentsAt(context, own);
    try {
      const query = { kind: "symbols" as const, paths: documents.map(({ path }) => path) };
      if (documents.length) found.push(...withoutLocals(await askServer(context, server, documents, query)));
    } catch (error) {
      notes.add(messageOf(error));
      forEditor.unshift(...own);
    }
  }
  const asking = forEditor.slice(0, MAX_FILES_FOR_EDITOR).map(async (path) => {
    const symbols = (await askEditor(context, "editor/symbols", { path })) ?? [];
    return withoutLocals(symbols).map((symbol) => ({ ...symbol, path }));
  });
  const rows = [...found, ...(await Promise.all(asking)).flat()]
    .filter((symbol) => hasInName(symbol, name))
    .sort((a, b) => Number(b.name === name) - Number(a.name === name))
    .map((symbol) => `${displayPath(context.workDir, symbol.path)}:${rangeOf(symbol)} ${symbol.kind} ${symbol.name}`);
  return [listOf(rows) || `No language server found a declaration of "${name}". Try Grep.`, ...notes].join("\n");
}

/** Each symbol is followed by those within it. */
function withoutLocals<Symbol extends CodeSymbol>(symbols: Symbol[]): Symbol[] {
  const parents: Symbol[] = [];
  return symbols.filter((symbol) => {
    parents.splice(symbol.depth, Infinity, symbol);
    const isLocal = parents.slice(0, -1).some(({ kind }) => HAVE_LOCALS.includes(kind));
    return !isLocal || (["function", "method", "class"].includes(symbol.kind) && !/callback$|^</.test(symbol.name));
  });
}

function hasInName(symbol: CodeSymbol, text: string): boolean {
  return symbol.name.toLowerCase().includes(text.toLowerCase());
}

function rangeOf({ line, endLine }: CodeSymbol): string {
  return endLine > line ? `${line}-${endLine}` : String(line);
}

function listOf(rows: string[]): string {
  const rest = rows.length > MAX_SHOWN ? [`(${rows.length - MAX_SHOWN} more.)`] : [];
  return [...rows.slice(0, MAX_SHOWN), ...rest].join("\n");
}
