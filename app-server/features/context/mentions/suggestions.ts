import type { Result } from "../../../../shared/protocol/methods";
import { searchProject } from "../../../core/files/project-search";
import type { Environment } from "../../../platform/environment/environment";

const MAX_FILES = 200_000;
const MAX_SUGGESTIONS = 20;
const MAX_FOLDERS = 5;
/** About as long as it takes to type a name. */
const LISTING_MS = 10_000;

interface LastQuery {
  cwd: string;
  query: string;
  /** The paths that may still match. */
  candidates: Promise<string[]>;
}

/**
 * Suggests files for an @-mention. The folder is listed once when the mention begins, and each further keystroke only
 * narrows that list.
 */
export class Suggestions {
  private last: LastQuery | undefined;
  private expiry: NodeJS.Timeout | undefined;

  constructor(private readonly environment: Environment) {}

  async for(cwd: string, query: string): Promise<Result<"file/search">> {
    const { last } = this;
    const extendsLast = last?.cwd === cwd && query !== last.query && query.startsWith(last.query);
    const candidates = (extendsLast ? last.candidates : this.list(cwd)).then((paths) => narrowed(paths, query));
    this.last = { cwd, query, candidates };
    const paths = await candidates;
    const folders = foldersOf(paths);
    if (!query.trim()) {
      return {
        paths: paths.sort(shallowFirst).slice(0, MAX_SUGGESTIONS),
        folders: folders
          .filter((folder) => /^[^./][^/]*\/$/.test(folder))
          .sort()
          .slice(0, MAX_FOLDERS),
      };
    }
    const { default: fuzzysort } = await import("fuzzysort");
    const best = (among: string[], limit: number): string[] =>
      fuzzysort.go(query, among, { limit }).map(({ target }) => target);
    const found = { paths: best(paths, MAX_SUGGESTIONS), folders: best(folders, MAX_FOLDERS) };
    fuzzysort.cleanup(); // Otherwise fuzzysort caches every path that it has seen.
    return found;
  }

  private async list(cwd: string): Promise<string[]> {
    clearTimeout(this.expiry);
    this.expiry = setTimeout(() => {
      this.last = undefined;
    }, LISTING_MS).unref();
    const { lines } = await searchProject({
      environment: this.environment,
      cwd,
      args: ["--files"],
      maxLines: MAX_FILES,
    });
    return lines.map((line) => line.slice("./".length));
  }
}

/**
 * Drops the paths that cannot match, which costs far less than ranking them. Paths with accents are kept, since the
 * ranking ignores accents.
 */
function narrowed(paths: string[], query: string): string[] {
  const words = query.split(/\s+/).map((word) => word.toLowerCase().match(/[a-z0-9]/g) ?? []);
  const inOrder = words.map((letters) => new RegExp(`^${letters.map((one) => `[^${one}]*${one}`).join("")}`, "i"));
  return paths.filter((path) => inOrder.every((word) => word.test(path)) || /[^ -~]/.test(path));
}

/** The folders that hold these files, at any depth. */
function foldersOf(paths: string[]): string[] {
  const folders = new Set<string>();
  const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);
  for (const path of paths)
    for (let folder = parentOf(path); folder && !folders.has(folder); folder = parentOf(folder)) folders.add(folder);
  return [...folders];
}

function shallowFirst(a: string, b: string): number {
  const rank = (path: string): number => Number(path.includes("/")) + 2 * Number(path.startsWith("."));
  return rank(a) - rank(b) || (a < b ? -1 : 1);
}
