// No request of the protocol says which files an edit can break. So a small project is checked whole, and in a larger
// one the files are taken that name what has changed.

import { basename, dirname, extname, relative, sep } from "node:path";
import { editsBetween } from "../../../core/files/lines";
import type { ToolContext } from "../../../core/tools/tool";
import { LANGUAGES } from "../../../platform/environment/language-servers/languages";
import { splitLines } from "../../../platform/environment/text";
import type { EditedFile } from "./problems";
import type { Server } from "./servers";
import { findSources, wholeWord } from "./sources";

const MAX_NAMES = 50;
const IDENTIFIER = /[\p{L}_$][\p{L}\p{N}_$]+/gu;
/** Other files import such a file by the name of its folder. */
const FOLDER_MODULES = /^(index|mod|lib|__init__)$/;

/** The likeliest come first. */
export async function dependentsOf(context: ToolContext, server: Server, files: EditedFile[]): Promise<string[]> {
  const { language, folder } = server;
  const { maxDependents } = LANGUAGES[language];
  async function find(words?: string[]): Promise<string[]> {
    const found = await findSources(context, folder, { language, patterns: words?.map(wholeWord) });
    return found.filter((path) => !files.some((file) => file.path === path));
  }
  const all = await find();
  if (all.length <= maxDependents) return all;

  const names = [...new Set([...(await changedSymbols(server, files)), ...files.flatMap(vanishedNames)])];
  const [naming, importing] = await Promise.all([
    find(names.slice(0, MAX_NAMES)),
    find(files.map(({ path }) => moduleNameOf(path))),
  ]);
  const byName = new Set(naming);
  const byModule = new Set(importing);
  const distanceOf = (path: string): number =>
    Math.min(...files.map((file) => relative(dirname(file.path), path).split(sep).length));
  return [...new Set([...naming, ...importing])]
    .map((path) => ({
      path,
      score: 2 * Number(byName.has(path)) + Number(byModule.has(path)),
      distance: distanceOf(path),
    }))
    .sort((a, b) => b.score - a.score || a.distance - b.distance)
    .slice(0, maxDependents)
    .map(({ path }) => path);
}

/** The declarations in which lines have changed. What is declared inside a function is of no use to other files. */
async function changedSymbols(server: Server, files: EditedFile[]): Promise<string[]> {
  const documents = files.flatMap(({ path, now }) => (now === null ? [] : { path, text: now }));
  const paths = documents.map(({ path }) => path);
  const symbols = (paths.length && (await server.ask(documents, { kind: "symbols", paths }, false))) || [];
  return files.flatMap(({ path, before, now }) => {
    // These edits lead from the present text back to the old one, so their lines are the present ones.
    const edits = editsBetween(splitLines(now ?? ""), splitLines(before ?? ""));
    return symbols
      .filter((symbol) => symbol.path === path && (!symbol.depth || ["method", "function"].includes(symbol.kind)))
      .filter(({ line, endLine }) =>
        edits.some(({ start, end }) => start < endLine && line <= Math.max(end, start + 1)),
      )
      .flatMap(({ name }) => name.match(IDENTIFIER)?.at(-1) ?? []);
  });
}

function vanishedNames({ before, now }: EditedFile): string[] {
  const kept = new Set(now?.match(IDENTIFIER));
  return before?.match(IDENTIFIER)?.filter((name) => !kept.has(name)) ?? [];
}

/** The name by which other files import this one. */
export function moduleNameOf(path: string): string {
  const name = basename(path, extname(path));
  return FOLDER_MODULES.test(name) || extname(path) === ".go" ? basename(dirname(path)) : name;
}
