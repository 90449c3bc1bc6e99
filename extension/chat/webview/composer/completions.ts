// What can be completed in the composer: a slash command at its start, or an @-mention.

import { mentionAt, mentionOf } from "../../../../shared/features/mentions/parse";
import { t, translateLabel } from "../../../page/webview/l10n";
import { host } from "../host";
import { nameOfPath } from "./chips";
import { withClientCommands } from "./client-commands";

export interface Completion {
  /** Replaces what has been typed. */
  text: string;
  label: string;
  detail: string;
  icon: string;
}

const EDITOR_MENTIONS: Completion[] = [
  { text: "@problems", label: "problems", detail: t("The editor's errors and warnings"), icon: "warning" },
  { text: "@terminal", label: "terminal", detail: t("What the active terminal shows"), icon: "terminal" },
];

const MIN_SYMBOL_QUERY = 2;

/** Finds the command or mention at the caret. `typed` includes its leading `/` or `@`. */
export function completableAt(draft: string, caret: number): { start: number; typed: string } | undefined {
  const head = draft.slice(0, caret);
  if (/^\/[^\s/]*$/.test(head)) return { start: 0, typed: head };
  const mention = mentionAt(draft, caret);
  // Lines or a symbol follow a path that is complete.
  return mention && !/.[:#](?![\\/])/.test(mention.query)
    ? { start: mention.start, typed: `@${mention.query}` }
    : undefined;
}

/** The lists are shown in this order as they arrive, so that a slow language server does not hold up the files. */
export function completionsFor(typed: string): Promise<Completion[]>[] {
  const query = typed.slice(1);
  const lists = typed.startsWith("/") ? [commandsFor(query)] : [pathsFor(query), symbolsFor(query)];
  return lists.map((list) => list.catch(() => []));
}

async function commandsFor(query: string): Promise<Completion[]> {
  const at = (name: string): number => name.toLowerCase().indexOf(query.toLowerCase());
  const commands = withClientCommands((await host.listCommands().catch(() => null)) ?? [])
    .filter(({ name }) => at(name) >= 0)
    .sort((a, b) => at(a.name) - at(b.name));
  return commands.map(({ name, description, argumentHint }) => ({
    text: `/${name}`,
    label: `/${name}`,
    detail: [description, argumentHint ?? ""].filter(Boolean).map(translateLabel).join(" · "),
    icon: "symbol-event",
  }));
}

async function pathsFor(query: string): Promise<Completion[]> {
  const { paths, folders } = await host.searchFiles(query);
  const isNamed = (folder: string): boolean =>
    Boolean(query) && [query, `${query}/`].some((name) => `/${folder}`.endsWith(`/${name}`));
  const ordered = [...folders.filter(isNamed), ...paths, ...folders.filter((folder) => !isNamed(folder))];
  const found = ordered.map((path) => {
    const label = nameOfPath(path);
    const icon = path.endsWith("/") ? "folder" : "file";
    return { text: mentionOf(path), label, detail: path.slice(0, -label.length - 1), icon };
  });
  return [...EDITOR_MENTIONS.filter(({ label }) => label.startsWith(query)), ...found];
}

async function symbolsFor(query: string): Promise<Completion[]> {
  const symbols = query.length >= MIN_SYMBOL_QUERY ? await host.searchSymbols(query) : [];
  return symbols.map(({ name, path, icon }) => ({
    text: `${mentionOf(path)}#${name}`,
    label: name,
    detail: path,
    icon,
  }));
}
