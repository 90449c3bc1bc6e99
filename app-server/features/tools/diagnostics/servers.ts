// Decides whether a session may use a language server for a file, and how that server is confined.

import { dirname, join } from "node:path";
import { foldersOf } from "../../../../shared/state/session";
import { confinementOf, matchingFiles, sandboxOf } from "../../../core/approvals/confinement";
import { IGNORE_FILES } from "../../../core/approvals/special-paths";
import { openDocument } from "../../../core/tools/documents";
import { ToolError, type ToolContext } from "../../../core/tools/tool";
import type { ServerScope } from "../../../platform/environment/environment";
import type {
  LanguageAnswers,
  LanguageQuery,
  TextDocument,
} from "../../../platform/environment/language-servers/calls";
import { languageOf, type LanguageName } from "../../../platform/environment/language-servers/languages";
import { foldersUpFrom, within } from "../../../platform/environment/paths";
import { isBinary, textOf } from "../../../platform/environment/text";

/** A larger file is generated, or is data. */
const MAX_CHECKED_BYTES = 2 * 1024 * 1024;
const MAX_EMPTIED_FILES = 500;

/** The user has not let the session use language servers. */
export class ServerRefusal extends ToolError {}

export interface Server {
  key: string;
  language: LanguageName;
  folder: string;
  /** Resolves with null if no server can be spared, which an urgent query never gets. */
  ask<Query extends LanguageQuery>(
    documents: TextDocument[],
    query: Query,
    isUrgent: boolean,
  ): Promise<LanguageAnswers[Query["kind"]] | null>;
}

/** The folder of the workspace that holds a file. */
export function folderOf({ state }: ToolContext, path: string): string | undefined {
  const { worktree, cwd, workDir, roots } = state;
  return [worktree?.path ?? cwd, workDir, ...roots].find((folder) => within(folder, path) !== undefined);
}

export function isServed(context: ToolContext, path: string): boolean {
  return Boolean(languageOf(path) && folderOf(context, path)) && context.isReadable(path);
}

/** Groups files by the server that knows them. Files with no server are left out. */
export function byServer<File extends { path: string }>(
  context: ToolContext,
  files: File[],
): { server: Server; files: File[] }[] {
  const groups = new Map<string, { server: Server; files: File[] }>();
  for (const file of files) {
    const server = serverFor(context, file.path);
    if (server) groups.set(server.key, { server, files: [...(groups.get(server.key)?.files ?? []), file] });
  }
  return [...groups.values()];
}

export function serverFor(context: ToolContext, path: string): Server | undefined {
  const language = languageOf(path);
  const folder = folderOf(context, path);
  if (!language || !folder) return undefined;
  let preparing: ReturnType<typeof scopeOf> | undefined;
  return {
    key: `${language} ${folder}`,
    language,
    folder,
    async ask(given, query, isUrgent) {
      const { scope, emptied } = await (preparing ??= scopeOf(context, language, folder));
      const documents = [...given, ...emptied.filter((one) => !given.some(({ path: own }) => own === one.path))];
      return context.environment.askLanguageServer({ ...scope, documents, query, isUrgent });
    },
  };
}

/** The file as the user has it. Null if there is none, or if it is not text that can be checked. */
export async function textAt(context: ToolContext, path: string): Promise<string | null> {
  const document = await openDocument(context, path, MAX_CHECKED_BYTES).catch(() => null);
  return document && !document.notebook && !isBinary(document.bytes) ? textOf(document.bytes) : null;
}

export async function documentsAt(context: ToolContext, paths: string[]): Promise<TextDocument[]> {
  const documents = await Promise.all(paths.map(async (path) => ({ path, text: await textAt(context, path) })));
  return documents.flatMap(({ path, text }) => (text === null ? [] : { path, text }));
}

/** A message can quote a file that the checked one imports, so a server must not see what the model may not read. */
async function scopeOf(
  context: ToolContext,
  language: LanguageName,
  folder: string,
): Promise<{ scope: ServerScope; emptied: TextDocument[] }> {
  const { services, state, layers, policy, environment } = context;
  if (layers.some(({ settings }) => settings.languageServers === false))
    throw new ServerRefusal('Language servers are turned off, by the setting "languageServers".');
  const checkout = folder === state.worktree?.path ? state.worktree.repository : folder;
  if (!(await services.workspaces.areTrusted(foldersOf(state))))
    throw new ServerRefusal("Language servers run only in a folder that the user has trusted.");

  const listed = await ignoredSources(context, language, folder);
  const confinement = await (await sandboxOf(services, state, layers, { isReadOnly: true }))?.confine?.();
  const about = { language, folder, checkout };
  if (confinement) {
    const hidden = [...new Set([...confinement.hidden, ...listed.map((path) => hiddenPartOf(context, folder, path))])];
    return { scope: { ...about, confinement: { ...confinement, hidden }, mayRunProjectCode: true }, emptied: [] };
  }
  // With no sandbox to hide a file, the server is shown an empty one in its place.
  const { hidden } = await confinementOf(environment, state.sessionId, policy, { isReadOnly: true });
  const emptied = [...new Set([...hidden, ...listed])].filter((path) => languageOf(path) === language);
  if (emptied.length > MAX_EMPTIED_FILES)
    throw new ToolError(`Over ${MAX_EMPTIED_FILES} source files are secret, and there is no sandbox to hide them in.`);
  return {
    scope: { ...about, mayRunProjectCode: policy.permissionMode === "bypassPermissions" },
    emptied: emptied.map((path) => ({ path, text: "" })),
  };
}

/** The language's files that the model may not read. The sandbox by itself hides none that only an ignore file lists. */
async function ignoredSources(context: ToolContext, language: LanguageName, folder: string): Promise<string[]> {
  const { services, state, environment, policy } = context;
  const bases = await services.workspaces.folders(environment, foldersOf(state));
  const lists = bases.flatMap((base) => IGNORE_FILES.map((name) => join(base, name)));
  const stamps = await Promise.all(lists.map((path) => environment.stamp({ path })));
  const question = JSON.stringify([language, stamps, policy.rules, policy.hidden]);
  return matchingFiles(
    environment,
    folder,
    question,
    (path) => languageOf(path) === language && !context.isReadable(path),
  );
}

/** The outermost folder around a file in which any name would be hidden, so that one mount hides all its files. */
function hiddenPartOf(context: ToolContext, top: string, path: string): string {
  const folders = foldersUpFrom(dirname(path)).filter((folder) => within(top, folder));
  return folders.findLast((folder) => !context.isReadable(join(folder, "any-name"))) ?? path;
}
