import { join } from "node:path";
import { searchProject } from "../../../core/files/project-search";
import type { Environment } from "../../../platform/environment/environment";

const MAX_FOUND = 20_000;
const MAX_LISTED = 200;

/** The files under a folder, without those that git ignores. Of a large folder, the ones nearest its top are listed. */
export async function describeFolder(
  environment: Environment,
  folder: string,
  isReadable: (path: string) => boolean,
): Promise<string> {
  const found = await searchProject({ environment, cwd: folder, args: ["--files"], maxLines: MAX_FOUND }, true);
  const files = found.lines.map((line) => line.slice("./".length)).filter((path) => isReadable(join(folder, path)));
  if (!files.length) return "(A folder with no files to list.)";
  const listed = files
    .map((path) => ({ path, depth: path.split("/").length }))
    .sort((a, b) => a.depth - b.depth || (a.path < b.path ? -1 : 1))
    .slice(0, MAX_LISTED)
    .map(({ path }) => path)
    .sort();
  const total = `${found.truncated ? "over " : ""}${files.length}`;
  const rest = listed.length < files.length ? [`(${listed.length} of ${total} files. Glob lists the rest.)`] : [];
  return ["(A folder, with these files.)", ...listed, ...rest].join("\n");
}
