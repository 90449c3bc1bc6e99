// Searches what Tiller can do: its manual, its protocol methods and its slash commands.

import type { SlashCommandInfo } from "../../../../../shared/protocol/command";
import { methods } from "../../../../../shared/protocol/methods";
import { loadSqlite } from "../../../../platform/store/sqlite";
import { TextIndex } from "../../../../platform/store/text-index";
import { MANUAL } from "./manual";

const MAX_SECTIONS = 4;
const MAX_LINES = 6;

/** The searches over the manual and the methods, which are indexed on first use. */
let searches: Promise<((query: string) => string[])[]> | undefined;

export async function searchManual(query: string, commands: SlashCommandInfo[]): Promise<string> {
  searches ??= Promise.all([
    createSearch(sections(), MAX_SECTIONS),
    createSearch(
      Object.entries(methods).map(([name, { summary }]) => `Protocol method ${name}: ${summary}`),
      MAX_LINES,
    ),
  ]);
  // Pages that link to a page would outrank it in a search for its name.
  const page = /[\w-]+\.md\b/.exec(query)?.[0];
  const named = page ? sections().filter((section) => section.startsWith(`From docs/${page}:\n# `)) : [];
  const found = new Set([...named, ...(await searches).flatMap((search) => search(query))]);
  const slashes = commands.map(({ name, description }) => `/${name}: ${description}`);
  return [...found, `The chat's commands:\n${slashes.join("\n")}`].join("\n\n");
}

function sections(): string[] {
  return Object.entries(MANUAL).flatMap(([page, text]) =>
    text.split(/^(?=## )/m).map((section) => `From docs/${page}.md:\n${section.replace(/ {2,}\|/g, " |").trim()}`),
  );
}

async function createSearch(texts: string[], limit: number): Promise<(query: string) => string[]> {
  const index = new TextIndex(await loadSqlite());
  index.update(
    [],
    texts.map((text, id) => ({ id, text })),
  );
  return (query) => index.search(query, limit).flatMap(({ id }) => texts[id] ?? []);
}
