import { dirname, join } from "node:path";
import { displayPath, foldersUpFrom, within } from "../../../platform/environment/paths";
import { describeHits, describeSkipped, findHits } from "./hits";
import { unsavedIn } from "./buffers";
import type { Scope } from "./scope";
import type { ToolContext } from "../tool";

const MAX_PATHS = 200;
const HIDDEN_NOTE = "(Secret and restricted files are left out.)";

export async function runGlob(scope: Scope, context: ToolContext): Promise<string> {
  const { workDir } = context;
  const [isListing, onlyFolders] = /^(?:\.\/)?\*(\/)?$/.exec(scope.glob || "*") ?? [];
  if (isListing && scope.kind === "folder") return listFolder(scope.path, Boolean(onlyFolders), context);

  const [found, unsaved] = await Promise.all([findHits(scope, ["--files"], context), unsavedIn(scope, context)]);
  const links = found.skipped.filter(({ reason }) => reason === "link").map(({ path }) => join(scope.cwd, path));
  const files = new Set([...found.hits.map(({ file }) => file), ...[...unsaved, ...links].filter(scope.matches)]);
  const lines = describeHits({ ...found, hits: [...files].map((file) => ({ file })) }, MAX_PATHS, workDir);
  const matching = lines.length ? lines : await matchingFolders(scope, context);
  const shown = matching.length
    ? matching
    : ["Nothing found.", ...(await describeSkipped(found.skipped, scope, context))];
  return [...shown, ...(found.hasHidden ? [HIDDEN_NOTE] : [])].join("\n");
}

/** Lists all that one folder holds, whether or not git ignores it. */
async function listFolder(path: string, onlyFolders: boolean, context: ToolContext): Promise<string> {
  const { environment, workDir } = context;
  const [names, { folders }] = await Promise.all([environment.listFolder({ path }), environment.stampFolder({ path })]);
  const isFolder = new Set(folders);
  const all = names.filter((name) => name !== ".git" && (isFolder.has(name) || !onlyFolders));
  const readable = all.filter((name) => context.isReadable(join(path, name)));
  const lines = readable
    .toSorted((a, b) => Number(isFolder.has(b)) - Number(isFolder.has(a)))
    .slice(0, MAX_PATHS)
    .map((name) => displayPath(workDir, join(path, name)) + (isFolder.has(name) ? "/" : ""));
  if (lines.length < readable.length) lines.push(`(${lines.length} of ${readable.length} shown. Narrow the search.)`);
  if (readable.length < all.length) lines.push(HIDDEN_NOTE);
  return lines.join("\n") || (onlyFolders ? "It has no subfolders." : "The folder is empty.");
}

/** A glob that matches no file, such as `components`, may have been meant for folders. */
async function matchingFolders(scope: Scope, context: ToolContext): Promise<string[]> {
  if (/\.\w+$|\}$/.test(scope.glob ?? "")) return [];
  const { hits } = await findHits({ ...scope, glob: undefined, matches: () => true }, ["--files"], context);
  const folders = new Set([...new Set(hits.map(({ file }) => dirname(file)))].flatMap(foldersUpFrom));
  return [...folders]
    .filter((folder) => within(scope.cwd, folder) && scope.matches(folder))
    .map((folder) => `${displayPath(context.workDir, folder)}/`)
    .sort()
    .slice(0, MAX_PATHS);
}
