// Turns each query into the protocol's requests, and the server's answers, which are not trusted, into plain data.

import { ErrorCodes, ResponseError } from "vscode-jsonrpc/node";
import * as z from "zod";
import { SYMBOL_KINDS, type TextEdit } from "../../../../shared/protocol/editor";
import { textHead } from "../../../../shared/util/truncate";
import type { CodeError, LanguageAnswers, LanguageQuery, Position } from "./calls";
import { pathOf, uriOf, type Connection } from "./connection";
import { typescriptErrors } from "./typescript";

const ERROR_SEVERITY = 1;
const MAX_ERRORS_PER_FILE = 500;
const MAX_MESSAGE_CHARACTERS = 2000;

const Point = z.object({ line: z.int().min(0), character: z.int().min(0) });
const Range = z.object({ start: Point, end: Point });
const Location = z.object({ uri: z.string(), range: Range });
const Diagnostic = z.object({
  range: Range,
  severity: z.number().nullish(),
  code: z.union([z.string(), z.number()]).nullish(),
  message: z.string(),
});
const ServersSymbol = z.object({
  name: z.string(),
  kind: z.number(),
  range: Range.optional(),
  selectionRange: Range.optional(),
  location: Location.optional(),
  get children() {
    return z.array(ServersSymbol).nullish();
  },
});
const Edits = z.array(z.object({ range: Range, newText: z.string() }));
const WorkspaceEdit = z.object({
  changes: z.record(z.string(), Edits).nullish(),
  documentChanges: z
    .array(z.object({ textDocument: z.object({ uri: z.string() }).optional(), edits: Edits.optional() }))
    .nullish(),
});

export async function answerQuery(
  connection: Connection,
  query: LanguageQuery,
): Promise<LanguageAnswers[keyof LanguageAnswers]> {
  switch (query.kind) {
    case "errors":
      return (await Promise.all(query.paths.map((path) => errorsIn(connection, path)))).flat();
    case "symbols":
      return (await Promise.all(query.paths.map((path) => symbolsIn(connection, path)))).flat();
    case "definition":
    case "references": {
      const params = { ...paramsAt(query.at), context: { includeDeclaration: true } };
      const found = (await connection.request(`textDocument/${query.kind}`, params)) ?? [];
      return z
        .array(Location)
        .parse([found].flat())
        .flatMap(({ uri, range }) => {
          const path = pathOf(uri);
          return path ? { path, ...pointOf(range.start) } : [];
        });
    }
    case "rename":
      return editsOf(
        await connection.request("textDocument/rename", { ...paramsAt(query.at), newName: query.newName }),
      );
  }
}

async function errorsIn(connection: Connection, path: string): Promise<CodeError[]> {
  const all = await (connection.language === "typescript" ? typescriptErrors : errorsByProtocol)(connection, path);
  return all
    .slice(0, MAX_ERRORS_PER_FILE)
    .map((error) => ({ ...error, message: textHead(error.message, MAX_MESSAGE_CHARACTERS) }));
}

async function errorsByProtocol(connection: Connection, path: string): Promise<CodeError[]> {
  const items = await connection.request("textDocument/diagnostic", { textDocument: { uri: uriOf(path) } }).then(
    (report) => z.object({ items: z.array(z.unknown()).nullish() }).parse(report).items ?? [],
    (error: unknown) => {
      if (error instanceof ResponseError && error.code === ErrorCodes.MethodNotFound)
        return connection.publishedDiagnostics(path);
      throw error;
    },
  );
  return z
    .array(Diagnostic)
    .parse(items)
    .filter(({ severity }) => (severity ?? ERROR_SEVERITY) === ERROR_SEVERITY)
    .map(({ range, message, code }) => ({ path, line: range.start.line + 1, message, code: code?.toString() }));
}

async function symbolsIn(connection: Connection, path: string): Promise<LanguageAnswers["symbols"]> {
  function flattened(symbols: z.infer<typeof ServersSymbol>[], depth: number): LanguageAnswers["symbols"] {
    return symbols.flatMap(({ name, kind, location, range = location?.range, selectionRange = range, children }) => {
      if (!range || !selectionRange) return [];
      const lines = { line: selectionRange.start.line + 1, endLine: range.end.line + 1 };
      const own = { path, name, kind: SYMBOL_KINDS[kind - 1] ?? "symbol", ...lines, depth };
      return [own, ...flattened(children ?? [], depth + 1)];
    });
  }
  const found = await connection.request("textDocument/documentSymbol", { textDocument: { uri: uriOf(path) } });
  return flattened(z.array(ServersSymbol).parse(found ?? []), 0);
}

function editsOf(answer: unknown): TextEdit[] {
  const { changes, documentChanges } = WorkspaceEdit.parse(answer ?? {});
  const byUri =
    documentChanges?.map(({ textDocument, edits = [] }) => [textDocument?.uri ?? "", edits] as const) ??
    Object.entries(changes ?? {});
  return byUri.flatMap(([uri, edits]) => {
    const path = pathOf(uri);
    if (!path) throw new Error("it would also have to create or move files");
    return edits.map(({ range, newText }) => ({ path, start: pointOf(range.start), end: pointOf(range.end), newText }));
  });
}

function paramsAt({ path, line, character }: Position): object {
  return { textDocument: { uri: uriOf(path) }, position: { line: line - 1, character } };
}

function pointOf({ line, character }: z.infer<typeof Point>): TextEdit["start"] {
  return { line: line + 1, character };
}
