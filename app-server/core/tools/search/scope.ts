// Where a search looks, from its `path` and its glob.

import { basename, dirname } from "node:path";
import picomatch from "picomatch/posix";
import type { ResolvedPath } from "../../../platform/environment/environment";
import { displayPath, within } from "../../../platform/environment/paths";
import { locate, type LocatedPath } from "../../approvals/access";
import { withPlainParentheses } from "../../approvals/patterns";
import type { ToolContext } from "../tool";

export interface Scope extends LocatedPath, ResolvedPath {
  /** The folder in which ripgrep runs. */
  cwd: string;
  /** What is left of the glob once its leading folders have become `path`. */
  glob?: string;
  matches: (file: string) => boolean;
}

/** A glob's leading folders name the place to search, so that `dist/*.js` looks in `dist` even if git ignores it. */
export async function scopeOf(
  path: string | undefined,
  given: string | undefined,
  context: ToolContext,
): Promise<Scope> {
  const { environment, workDir } = context;
  const start = await locate(environment, workDir, path || ".");
  if (start.kind === "missing" && path?.includes("*") && !given) return scopeOf(undefined, path, context);
  // Outside Windows a backslash before a letter escapes nothing, so it is a separator there too.
  const glob = given?.trim().replace(/\\(?=[\w*.])(?!\.\w+$)/g, "/");
  if (!glob || start.kind !== "folder") return scopeAt(start, glob);

  const globs = splitGlobs(glob);
  const [, base = ""] = (globs.length === 1 && /^((?:[^*?[{!\\/]*(?:\/|$))*)/.exec(glob)) || [];
  for (const folder of base ? [base, dirname(base)] : []) {
    if (folder === "." && !glob.startsWith("./")) break;
    const place = await folderNamed(folder, start, context);
    const rest = folder === base ? glob.slice(base.length) : basename(base);
    if (place) return scopeAt(place, rest && (rest.includes("/") ? rest : `./${rest}`));
  }
  return scopeAt(start, glob);
}

/** Models often repeat the `path` at the start of the glob. */
async function folderNamed(
  name: string,
  start: LocatedPath,
  { environment, workDir }: ToolContext,
): Promise<(LocatedPath & ResolvedPath) | undefined> {
  const inner = await locate(environment, start.path, name);
  if (inner.kind === "folder") return inner;
  const repeated = await locate(environment, workDir, name);
  return repeated.kind === "folder" && within(start.path, repeated.path) !== undefined ? repeated : undefined;
}

/** The glob is applied here, because ripgrep's own `--glob` would include ignored files. */
function scopeAt(place: LocatedPath & ResolvedPath, glob: string | undefined): Scope {
  const cwd = place.kind === "file" ? dirname(place.path) : place.path;
  if (!glob) return { ...place, cwd, matches: () => true };
  const globs = splitGlobs(glob.normalize());
  const patternOf = (one: string): string =>
    withPlainParentheses(/\/./.test(one) ? one.replace(/^\.\//, "") : `**/${one}`).replace(/\/$/, "/**");
  const wanted = globs.filter((one) => !one.startsWith("!")).map(patternOf);
  const ignore = globs.filter((one) => one.startsWith("!")).map((one) => patternOf(one.slice(1)));
  const matches = picomatch(wanted.length ? wanted : "**", { dot: true, ignore });
  const isAbsolute = globs.some((one) => /^(\/|[a-z]:\/)/i.test(one));
  const nameOf = (file: string): string => (isAbsolute ? file.replaceAll("\\", "/") : displayPath(cwd, file));
  return { ...place, cwd, glob, matches: (file) => matches(nameOf(file).normalize()) };
}

/** Several globs are separated by commas, or by spaces where each has a wildcard. */
function splitGlobs(glob: string): string[] {
  const parts = glob.split(/,\s*(?![^{]*\})/).filter(Boolean);
  return parts.flatMap((part) => (part.split(/\s+/).every((word) => word.includes("*")) ? part.split(/\s+/) : part));
}
