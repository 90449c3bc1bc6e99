// Renames a symbol everywhere. A language server only says where; Tiller writes the files, as it does those of a patch.

import { isUtf8 } from "node:buffer";
import type { TextEdit } from "../../../../shared/protocol/editor";
import { locateExactly } from "../../../core/approvals/access";
import { decide } from "../../../core/approvals/policy";
import { editableText } from "../../../core/tools/editable-text";
import { changeTo, prepareChanges, type Target } from "../../../core/tools/file-change";
import { refuseMasks } from "../../../core/tools/masks";
import { ToolError, type PreparedCall, type ToolContext } from "../../../core/tools/tool";
import type { Position, TextDocument } from "../../../platform/environment/language-servers/calls";
import {
  askEditor,
  askServer,
  documentsNaming,
  findUse,
  linesOf,
  locateInput,
  MAX_OPENED_FILES,
  requireServer,
  type Use,
} from "./asking";
import type { LookUpInput } from "./look-up-input";
import { describePlaces } from "./places";
import { documentsAt, folderOf } from "./servers";
import { findSources, literal, wholeWord } from "./sources";

const MAX_SHOWN_MENTIONS = 15;

interface Renaming {
  edits: TextEdit[];
  /** The texts that the edits were worked out for, where those are known. */
  documents: TextDocument[];
}

/** The server is asked before the approval, because only its answer says which files the call writes. */
export async function prepareRename(input: LookUpInput, context: ToolContext): Promise<PreparedCall> {
  const { environment, workDir, policy } = context;
  const { new_name: newName } = input;
  if (!newName) throw new ToolError("rename needs new_name.");
  if (/[\s;(){}]/.test(newName)) throw new ToolError(`"${newName}" is not a name.`);
  refuseMasks(newName);
  if (!context.hasTool("Edit") && !context.hasTool("apply_patch"))
    throw new ToolError("This agent may not edit files.");
  const place = await locateInput(input, context);
  const denial = decide("LookUp", { kind: "write", ...place }, policy);
  if (denial.behavior === "deny") throw new ToolError(`Denied. ${denial.reason}`);
  if (decide("Read", { kind: "read", ...place }, policy).behavior !== "allow")
    throw new ToolError("Reading that file needs approval. Name a place where the symbol stands in another file.");

  const use = await findUse(input, place.path, context);
  if (use.name === newName) throw new ToolError("That changes nothing.");
  const { edits, documents } = await renamingOf(context, use, newName);
  const given = [...new Set(edits.map(({ path }) => path))].sort();
  if (!given.length) throw new ToolError(`The language server cannot rename "${use.name}" there.`);
  if (given.length > MAX_OPENED_FILES)
    throw new ToolError(`A rename can change at most ${MAX_OPENED_FILES} files. Use a command.`);
  const places = await Promise.all(given.map((path) => locateExactly(environment, workDir, path)));
  if (places.some(({ path }) => /[/\\](node_modules|site-packages)[/\\]/.test(path) || !folderOf(context, path)))
    throw new ToolError(`"${use.name}" is declared in a dependency, so it cannot be renamed.`);

  const prepared = prepareChanges(
    places.map(({ path, alias }) => ({ path, alias })),
    context,
    (targetAt) => {
      // A server that reaches a file through a link too has the same edits for both names.
      const changes = [...new Map(places.map(({ path }, index) => [path, given[index]]))].map(([path, name]) => {
        const own = edits.filter((edit) => edit.path === name);
        const seen = documents.find((document) => document.path === path)?.text;
        return changeTo(renamed(targetAt(path), own, use.name, seen), targetAt(path), context);
      });
      return Promise.all(changes);
    },
  );
  return {
    ...prepared,
    async run() {
      const result = await prepared.run();
      const mentions = await mentionsOf(context, use).catch(() => "");
      return mentions
        ? {
            ...result,
            output: `${result.output}\nThe old name is still at these places, which may mean something else:\n${mentions}`,
          }
        : result;
    },
  };
}

/** Tiller's own server goes first, because it is shown every file that has the name, and an editor's may know fewer. */
async function renamingOf(context: ToolContext, use: Use, newName: string): Promise<Renaming> {
  try {
    const server = requireServer(context, use.at.path);
    const documents = await documentsNaming(context, server, use);
    const definitions = await askServer(context, server, documents, { kind: "definition", at: use.at });
    const at = declarationOf(use, definitions, documents) ?? use.at;
    return { edits: await askServer(context, server, documents, { kind: "rename", at, newName }), documents };
  } catch (error) {
    const edits = await askEditor(context, "editor/rename", { ...use.at, newName });
    if (!edits) throw error;
    return { edits, documents: [] };
  }
}

/** Where a name is imported, TypeScript would only give it an alias in that one file. */
function declarationOf(
  { name, at }: Use,
  [definition, other]: Position[],
  documents: TextDocument[],
): Position | undefined {
  const text = documents.find(({ path }) => path === definition?.path)?.text;
  if (!definition || other || !text || definition.path === at.path) return undefined;
  const there = linesOf(text)[definition.line - 1]?.slice(definition.character) ?? "";
  return new RegExp(`^${literal(name)}(?![\\w$])`).test(there) ? definition : undefined;
}

function renamed({ name, document }: Target, edits: TextEdit[], oldName: string, seen: string | undefined): Uint8Array {
  const stale = new ToolError(`Nothing was changed: ${name} has changed since the language server read it. Try again.`);
  if (!document) throw stale;
  if (!isUtf8(document.bytes)) throw new ToolError(`Nothing was changed: ${name} is not UTF-8.`);
  const file = editableText(name, document.bytes);
  const { text } = file;
  if (seen !== undefined && seen !== text) throw stale;
  const lineStarts = [0, ...[...text.matchAll(/\r\n|\r|\n/g)].map(({ 0: ending, index }) => index + ending.length)];
  const offsetOf = ({ line, character }: TextEdit["start"]): number =>
    (lineStarts[line - 1] ?? text.length) + character;
  const ranges = edits.map(({ start, end, newText }) => ({ from: offsetOf(start), to: offsetOf(end), newText }));
  const pieces: string[] = [];
  let copied = 0;
  for (const { from, to, newText } of ranges.sort((a, b) => a.from - b.from)) {
    // An editor may trim an edit to the letters that differ, or to none.
    const near = text.slice(Math.max(0, from - oldName.length), to + oldName.length);
    if (from < copied || (seen === undefined && !near.includes(oldName))) throw stale;
    pieces.push(text.slice(copied, from), newText);
    copied = to;
  }
  return file.toBytes(pieces.join("") + text.slice(copied));
}

/** A server does not follow a name into comments, strings, other languages or an alias that it has kept. */
async function mentionsOf(context: ToolContext, { name, at }: Use): Promise<string> {
  const pattern = wholeWord(name);
  const paths = await findSources(context, folderOf(context, at.path) ?? context.workDir, { patterns: [pattern] });
  const documents = await documentsAt(context, paths.slice(0, MAX_SHOWN_MENTIONS));
  const matcher = new RegExp(pattern);
  const places = documents.flatMap(({ path, text }) =>
    linesOf(text).flatMap((line, index) => (matcher.test(line) ? { path, line: index + 1 } : [])),
  );
  const isCut = places.length > MAX_SHOWN_MENTIONS || paths.length > MAX_SHOWN_MENTIONS;
  return (await describePlaces(context, places.slice(0, MAX_SHOWN_MENTIONS))) + (isCut ? "\n(And more.)" : "");
}
