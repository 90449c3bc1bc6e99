// What Glob and Grep share: which files to look in, which to hold back, and how much to show.

import { basename, resolve } from "node:path";
import type { SkippedPath } from "../../../platform/environment/environment";
import { displayPath } from "../../../platform/environment/paths";
import { searchAlso, searchProject, type Found, type ProjectSearch } from "../../files/project-search";
import type { Scope } from "./scope";
import { ToolError, type ToolContext } from "../tool";

const MAX_SCANNED_LINES = 500_000;
const MAX_OUTPUT_CHARACTERS = 30_000;
const MAX_LINKS = 100;
const MAX_NAMES_FOR_EACH_REASON = 12;

export interface Hit {
  file: string;
  /** What ripgrep has printed after the file's name. */
  rest?: string;
}

export interface Hits {
  hits: Hit[];
  truncated: boolean;
  /** What the scope covers and ripgrep did not look into. */
  skipped: SkippedPath[];
  /** A file that the policy hides would have matched. */
  hasHidden: boolean;
}

/** `args` must make each of ripgrep's lines start with a path, followed by a NUL if there is more. */
export async function findHits(scope: Scope, args: string[], context: ToolContext): Promise<Hits> {
  const { environment, workDir, signal } = context;
  const { path, kind, cwd } = scope;
  if (kind !== "file" && kind !== "folder") throw new ToolError(`${displayPath(workDir, path)} does not exist.`);
  const search = { environment, cwd, args, maxLines: MAX_SCANNED_LINES, signal };
  if (kind === "file") {
    const found = await searchAlso(search, { lines: [], truncated: false, skipped: [] }, [basename(path)]);
    // A file that is searched by name has already passed the policy.
    return hitsIn(found, scope, () => true);
  }
  const verdicts = new Map<string, boolean>();
  function isReadable(file: string): boolean {
    const verdict = verdicts.get(file) ?? context.isReadable(file);
    verdicts.set(file, verdict);
    return verdict;
  }
  const isNamed = path !== workDir;
  const found = await searchProject(search, isNamed);
  const result = hitsIn(found, scope, isReadable);
  if (result.hits.length || !(isNamed || scope.glob)) return result;
  return hitsIn(await withNamedIgnored(search, found, scope), scope, isReadable);
}

/** A search for `*.log`, or within any `dist`, asks for ignored files if no other file answers it. */
function withNamedIgnored(search: ProjectSearch, found: Found, scope: Scope): Promise<Found> {
  const folderNames = scope.glob?.split("/") ?? [];
  const isNamed = ({ path, reason }: SkippedPath): boolean =>
    reason === "ignored" &&
    (path.endsWith("/") ? folderNames.includes(basename(path)) : scope.matches(resolve(scope.cwd, path)));
  const paths = found.skipped.filter(isNamed).map(({ path }) => path);
  return searchAlso(search, found, paths);
}

function hitsIn({ lines, truncated, skipped }: Found, scope: Scope, isReadable: (file: string) => boolean): Hits {
  const wanted = lines.flatMap((line) => {
    const end = line.indexOf("\0");
    const file = resolve(scope.cwd, end < 0 ? line : line.slice(0, end));
    return scope.matches(file) ? [{ file, rest: end < 0 ? undefined : line.slice(end + 1) }] : [];
  });
  const hits = wanted.filter(({ file }) => isReadable(file));
  const couldMatch = ({ path, reason }: SkippedPath): boolean => {
    const file = resolve(scope.cwd, path);
    const mayBeFolder = path.endsWith("/") || reason === "unreadable";
    return (mayBeFolder || scope.matches(file)) && isReadable(file);
  };
  return { hits, truncated, skipped: skipped.filter(couldMatch), hasHidden: hits.length < wanted.length };
}

/** The first `limit` hits by path, and a line that says if there are more. */
export function describeHits({ hits, truncated }: Hits, limit: number, workDir: string): string[] {
  // Ripgrep's threads finish in any order. The sort is stable, so a file's lines keep theirs.
  const sorted = hits.toSorted((a, b) => (a.file < b.file ? -1 : Number(a.file > b.file)));
  let size = 0;
  const shown = sorted
    .slice(0, limit)
    .map(({ file, rest }) => displayPath(workDir, file) + (rest === undefined ? "" : `:${rest}`))
    .filter((line) => (size += line.length) <= MAX_OUTPUT_CHARACTERS);
  if (truncated) return [...shown, `(The search was too large to finish, so there may be more. Narrow it.)`];
  return shown.length < hits.length
    ? [...shown, `(${shown.length} of ${hits.length} shown. Narrow the search.)`]
    : shown;
}

const REASONS: Record<SkippedPath["reason"], string> = {
  ignored: "as git ignores them (give one as `path` to search it)",
  link: "as they are links (give one as `path` to search it)",
  unreadable: "as they cannot be read",
  binary: "as they are binary",
};

/** The lines that keep "Nothing found" true. */
export async function describeSkipped(known: SkippedPath[], scope: Scope, context: ToolContext): Promise<string[]> {
  const { cwd } = scope;
  const { workDir } = context;
  const skipped = [...known, ...(await linkedFolders(known, scope, context))];
  const depthOf = (path: string): number => path.split(/\/./).length - (path.endsWith("/") ? 0.5 : 0);
  const sorted = skipped.toSorted((a, b) => depthOf(a.path) - depthOf(b.path) || (a.path < b.path ? -1 : 1));
  return Object.entries(REASONS).flatMap(([reason, why]) => {
    const names = sorted
      .filter((one) => one.reason === reason)
      .map(({ path }) => displayPath(workDir, resolve(cwd, path)) + (path.endsWith("/") ? "/" : ""));
    const more = names.length > MAX_NAMES_FOR_EACH_REASON ? ", and more" : "";
    return names.length ? `Skipped, ${why}: ${names.slice(0, MAX_NAMES_FOR_EACH_REASON).join(", ")}${more}` : [];
  });
}

/** Ripgrep passes over a link to a folder without a word. */
async function linkedFolders(
  known: SkippedPath[],
  { path, kind }: Scope,
  context: ToolContext,
): Promise<SkippedPath[]> {
  const { environment } = context;
  const { links = [] } = kind === "folder" ? await environment.listFiles({ path }) : {};
  const names = links.filter((link) => context.isReadable(link)).map((link) => displayPath(path, link));
  const unnamed = names.slice(0, MAX_LINKS).filter((name) => !known.some((one) => `${name}/`.startsWith(one.path)));
  const places = await Promise.all(unnamed.map((name) => environment.resolve({ from: path, path: name })));
  return unnamed
    .filter((_, index) => places[index]?.kind === "folder")
    .map((name) => ({ path: `${name}/`, reason: "link" }));
}
