// What the kinds of look-up share: finding the symbol that the model means, and asking about it.

import { extname } from "node:path";
import type { EditorParams, EditorResult } from "../../../../shared/protocol/editor";
import { messageOf } from "../../../../shared/protocol/errors";
import { firstOf } from "../../../../shared/state/wording";
import { locate, type LocatedPath } from "../../../core/approvals/access";
import { ToolError, type ToolContext } from "../../../core/tools/tool";
import type {
  LanguageAnswers,
  LanguageQuery,
  Position,
  TextDocument,
} from "../../../platform/environment/language-servers/calls";
import { displayPath } from "../../../platform/environment/paths";
import type { LookUpInput } from "./look-up-input";
import { documentsAt, serverFor, textAt, type Server } from "./servers";
import { findSources, literal, wholeWord } from "./sources";
import { atMost } from "./waiting";

const LOOK_UP_WAIT_MS = 45_000;
const MAX_TRIED_PLACES = 30;
export const MAX_OPENED_FILES = 200;

/** One place where a symbol stands. */
export interface Use {
  at: Position;
  name: string;
  document: TextDocument;
}

export async function locateInput(
  { what, file_path }: LookUpInput,
  { environment, workDir }: ToolContext,
): Promise<LocatedPath> {
  if (!file_path) throw new ToolError(`${what} needs file_path. To find a declaration by its name alone, use symbols.`);
  const { path, alias } = await locate(environment, workDir, file_path);
  return { path, alias };
}

export async function requireDocument(context: ToolContext, path: string): Promise<TextDocument> {
  const text = await textAt(context, path);
  if (text !== null) return { path, text };
  throw new ToolError(`${displayPath(context.workDir, path)} does not exist, or is not a source file.`);
}

/** Without a line, the first place in the file's code is taken. Of `cart.total`, the last part is meant. */
export async function findUse({ what, symbol, line }: LookUpInput, path: string, context: ToolContext): Promise<Use> {
  if (!symbol) throw new ToolError(`${what} needs symbol.`);
  const document = await requireDocument(context, path);
  const name = symbol.split(/\.|::|->/).at(-1) || symbol;
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}_$])${literal(symbol)}(?![\\p{L}\\p{N}_$])`, "u");
  const places = linesOf(document.text).flatMap((text, index) => {
    const start = text.search(pattern);
    return start < 0 ? [] : { path, line: index + 1, character: start + symbol.length - name.length };
  });
  const at = line ? places.find((place) => place.line === line) : await firstInCode(context, document, places);
  if (at) return { at, name, document };
  const file = displayPath(context.workDir, path);
  if (!places.length) throw new ToolError(`"${symbol}" is not in ${file}.`);
  const lines = firstOf(
    places.map((place) => String(place.line)),
    10,
  ).join(", ");
  throw new ToolError(`"${symbol}" is not on line ${line} of ${file}, but on: ${lines}.`);
}

/** A name often stands first in a comment or a string. Only a place in the code has a definition. */
async function firstInCode(
  context: ToolContext,
  document: TextDocument,
  places: Position[],
): Promise<Position | undefined> {
  if (places.length < 2) return places[0];
  const server = serverFor(context, document.path);
  for (const at of places.slice(0, MAX_TRIED_PLACES)) {
    if (await askEditor(context, "editor/lookUp", { ...at, what: "definition" })) return at;
    const found = server
      ? await askServer(context, server, [document], { kind: "definition", at }).catch(() => undefined)
      : [];
    // The look-up itself reports a server that has failed, or turns to the editor.
    if (!found) break;
    if (found.length) return at;
  }
  return places[0];
}

/** As the protocol counts them. */
export function linesOf(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}

export function requireServer(context: ToolContext, path: string): Server {
  const server = serverFor(context, path);
  if (server) return server;
  throw new ToolError(`There is no language server here for ${extname(path) || "such"} files. Use Grep.`);
}

/**
 * The symbol's file, and the others that have its name. A server may know only the files that are open and what those
 * import, as in a JavaScript project with no jsconfig.json.
 */
export async function documentsNaming(
  context: ToolContext,
  { folder, language }: Server,
  { name, document }: Use,
): Promise<TextDocument[]> {
  const found = await findSources(context, folder, { language, patterns: [wholeWord(name)] });
  const others = found.filter((path) => path !== document.path).slice(0, MAX_OPENED_FILES);
  return [document, ...(await documentsAt(context, others))];
}

export async function askServer<Query extends LanguageQuery>(
  { signal }: ToolContext,
  server: Server,
  documents: TextDocument[],
  query: Query,
): Promise<LanguageAnswers[Query["kind"]]> {
  const answer = await atMost(LOOK_UP_WAIT_MS, server.ask(documents, query, true), [signal]).catch((error: unknown) => {
    throw new ToolError(`${messageOf(error)} Use Grep.`);
  });
  if (!answer) throw new ToolError("The language server is still loading the project. Use Grep, or try again later.");
  return answer;
}

/** Undefined if no editor has the file, has found anything, or knows the request. */
export async function askEditor<Request extends "editor/lookUp" | "editor/symbols" | "editor/rename">(
  { environment }: ToolContext,
  request: Request,
  params: EditorParams<Request>,
): Promise<NonNullable<EditorResult<Request>> | undefined> {
  const answers = await environment.askEditors({ request, params }).catch(() => []);
  return answers.find(({ result }) => result?.length)?.result ?? undefined;
}
