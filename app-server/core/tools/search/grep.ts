import { resolve } from "node:path";
import { displayPath } from "../../../platform/environment/paths";
import { searchAlso } from "../../files/project-search";
import { describeHits, describeSkipped, findHits, type Hit, type Hits } from "./hits";
import { searchBuffers } from "./buffers";
import type { Scope } from "./scope";
import type { ToolContext } from "../tool";

const CUT_MARK = " [... omitted end of long line]";
const MAX_BINARY_FILES = 500;

export interface GrepCall {
  pattern: string;
  /** Ripgrep's options for what matches. */
  matching: string[];
  /** Its options for what is printed. */
  printing: string[];
  type: string | undefined;
  limit: number;
}

export async function runGrep(scope: Scope, call: GrepCall, context: ToolContext): Promise<string> {
  const { workDir } = context;
  const { matching, printing, type, limit } = call;
  const args = [...printing, ...matching];
  const [onDisk, unsaved] = await Promise.all([
    findHits(scope, [...args, ...(type ? [`--type=${type}`] : [])], context),
    searchBuffers(scope, { args, type }, context),
  ]);
  const hits = [...onDisk.hits.filter(({ file }) => !unsaved.has(file)), ...[...unsaved.values()].flat()];
  const lines = describeHits({ ...onDisk, hits: hits.map(withoutCutWord) }, limit, workDir);
  const differing = [...unsaved]
    .filter(([file, own]) => own.length || onDisk.hits.some((hit) => hit.file === file))
    .map(([file]) => displayPath(workDir, file));
  const unsavedNote = differing.length ? [`(Searched with the user's unsaved edits: ${differing.join(", ")})`] : [];
  return [...(lines.length ? lines : await explainNothing(onDisk, scope, call, context)), ...unsavedNote].join("\n");
}

async function explainNothing(
  { skipped }: Hits,
  scope: Scope,
  call: GrepCall,
  context: ToolContext,
): Promise<string[]> {
  const { environment, workDir, signal, layers } = context;
  const { cwd } = scope;
  // One stray NUL makes a source file binary, so those files are searched too once nothing else has matched.
  const binary = skipped.filter(({ reason }) => reason === "binary").slice(0, MAX_BINARY_FILES);
  const args = ["--text", "--files-with-matches", ...call.matching];
  const found = await searchAlso(
    { environment, cwd, args, maxLines: MAX_BINARY_FILES, signal },
    { lines: [], truncated: false, skipped },
    binary.map(({ path }) => path),
  );
  const names = found.lines.map((name) => displayPath(workDir, resolve(cwd, name))).sort();
  const hasEncodings = /\P{ASCII}/u.test(call.pattern) && layers.some(({ settings }) => settings.encodings);
  return [
    names.length ? `Only binary files match: ${names.join(", ")}` : "Nothing found.",
    ...(await describeSkipped(found.skipped, scope, context)),
    // Saying this only when such a file matches would let a model guess its content.
    scope.kind === "folder" && "Secret and restricted files are never searched.",
    hasEncodings && "Files in other encodings than UTF-8 and UTF-16 match only by their ASCII text.",
    call.pattern.includes("\\|") && "`\\|` matches a literal bar. For alternatives, write `|`.",
  ].filter((line) => line !== false);
}

/** Ripgrep may cut a long line inside a secret, and leave too little of it to be recognised and masked. */
function withoutCutWord({ file, rest }: Hit): Hit {
  const line = rest?.trimEnd();
  if (!line?.endsWith(CUT_MARK)) return { file, rest: line };
  return { file, rest: line.slice(0, -CUT_MARK.length).replace(/(?<=[\s"'=:])[^\s"'=:]{1,40}$/, "") + CUT_MARK };
}
