// Makes a search see what the user has typed and not saved, as Read does.

import { basename } from "node:path";
import picomatch from "picomatch/posix";
import { within } from "../../../platform/environment/paths";
import { textOf } from "../../../platform/environment/text";
import { readEditorState } from "../../files/buffers";
import type { Hit } from "./hits";
import type { Scope } from "./scope";
import type { ToolContext } from "../tool";

const MAX_BUFFERS = 100;
const MAX_LINES = 10_000;

/** The files within the scope that have unsaved edits. */
export async function unsavedIn(scope: Scope, context: ToolContext): Promise<string[]> {
  // An editor that cannot list its buffers can still be asked about one file.
  if (scope.kind === "file") return [scope.path];
  const answers = await context.environment.askEditors({ request: "editor/unsaved", params: {} });
  const paths = [...new Set(answers.flatMap(({ result }) => result.paths))];
  return paths
    .filter((path) => within(scope.path, path) && scope.matches(path) && context.isReadable(path))
    .slice(0, MAX_BUFFERS);
}

/** By file, the hits in its unsaved text. `type` is one of ripgrep's file types. */
export async function searchBuffers(
  scope: Scope,
  { args, type }: { args: string[]; type: string | undefined },
  context: ToolContext,
): Promise<Map<string, Hit[]>> {
  const { environment, signal } = context;
  const { cwd } = scope;
  const hits = new Map<string, Hit[]>();
  for (const file of await unsavedIn(scope, context)) {
    const { buffer } = await readEditorState(environment, file);
    if (!buffer || buffer.notebook || (type && !(await hasType(file, type, cwd, context)))) continue;
    const call = { cwd, args: [...args, "--", "-"], input: textOf(buffer.text), maxLines: MAX_LINES };
    const { lines } = await environment.search(call, { signal });
    hits.set(
      file,
      lines.map((line) => ({ file, rest: line.split("\0")[1] })),
    );
  }
  return hits;
}

async function hasType(file: string, type: string, cwd: string, { environment }: ToolContext): Promise<boolean> {
  const { lines } = await environment.search({ cwd, args: ["--type-list"], maxLines: MAX_LINES });
  const globs = lines.find((line) => line.startsWith(`${type}: `))?.slice(type.length + 2);
  return Boolean(globs && picomatch(globs.split(", "), { dot: true })(basename(file)));
}
