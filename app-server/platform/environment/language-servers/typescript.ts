// TypeScript's server publishes errors with no version, so one cannot tell which text they belong to. But it passes
// requests on to tsserver, whose answers are always for the current text.

import * as z from "zod";
import type { CodeError } from "./calls";
import { uriOf, type Connection } from "./connection";
import type { DiskChange } from "./disk-changes";
import { languageIdOf } from "./languages";

const Diagnostics = z.object({
  type: z.string(),
  body: z
    .array(
      z.object({ start: z.object({ line: z.number() }), text: z.string(), code: z.number(), category: z.string() }),
    )
    .default([]),
});

/** The type errors of a file that does not parse are only consequences of that. */
export async function typescriptErrors(connection: Connection, path: string): Promise<CodeError[]> {
  async function errorsBy(command: string): Promise<CodeError[]> {
    const { type, body } = Diagnostics.parse(await askTsserver(connection, command, { file: uriOf(path) }));
    if (type === "noServer") connection.end("has lost its tsserver");
    connection.ended.throwIfAborted();
    return body
      .filter(({ category }) => category === "error")
      .map(({ start, text, code }) => ({ path, line: start.line, message: text, code: String(code) }));
  }
  const syntax = await errorsBy("syntacticDiagnosticsSync");
  return syntax.length ? syntax : errorsBy("semanticDiagnosticsSync");
}

/** Tsserver hears at once that a file which it knows has changed, but takes seconds to notice a new one. */
export function reloadIfNeeded(connection: Connection, changes: DiskChange[]): void {
  const isNoticed = ({ path, kind }: DiskChange): boolean =>
    kind === "changed" && Boolean(languageIdOf("typescript", path));
  if (changes.every(isNoticed)) return;
  // Older versions never answer this. Requests are taken in order, so the next one waits for it, and shows any failure.
  askTsserver(connection, "reloadProjects", {}, { isAsync: true }).catch(() => undefined);
}

function askTsserver(connection: Connection, command: string, args: object, options = {}): Promise<unknown> {
  const params = { command: "typescript.tsserverRequest", arguments: [command, args, options] };
  return connection.request("workspace/executeCommand", params);
}
