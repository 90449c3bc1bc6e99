// ACP returns a file's text as the editor has it, but does not say whether that text is saved. This file finds unsaved
// edits by comparing the text with the file on disk.

import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import type { EditorHandlers } from "../../../shared/protocol/editor";
import { isBinary, textOf, versionOf } from "../../platform/environment/text";
import type { EditorConnection } from "./connection";

const MAX_BYTES = 5 * 1024 * 1024;
const REMEMBERED_VERSIONS = 8;

/** `sessionAt` returns a session whose folders hold the path. */
export function bufferHandlers(
  editor: EditorConnection,
  canWrite: boolean,
  sessionAt: (path: string) => string | undefined,
): Pick<EditorHandlers, "editor/read" | "editor/write"> {
  /** The recent versions of each file on disk, newest first. An editor that shows an older one has only not reloaded yet. */
  const savedVersions = new Map<string, string[]>();

  async function unsavedAt(path: string): Promise<{ version: string; text: string; shown: string } | undefined> {
    const sessionId = sessionAt(path);
    const saved = sessionId && (await savedText(path));
    if (!sessionId || saved === undefined) return undefined;
    const known = [...new Set([versionOfText(saved), ...(savedVersions.get(path) ?? [])])];
    const answer = await editor.readTextFile({ sessionId, path }).catch(() => undefined);
    const age = answer ? known.indexOf(versionOfText(answer.content)) : -1;
    // Versions older than the one shown are forgotten, because only the user's own undo would bring them back.
    savedVersions.set(path, known.slice(0, age < 0 ? REMEMBERED_VERSIONS : age + 1));
    if (!answer || age >= 0) return undefined;
    const shown = answer.content.replace(/^\uFEFF/, "");
    // Some editors return LF line endings even if the file has CRLF.
    const text = saved.includes("\r\n") && !shown.includes("\r") ? shown.replaceAll("\n", "\r\n") : shown;
    return { version: versionOfText(shown), text, shown };
  }

  return {
    async "editor/read"({ path }) {
      const unsaved = await unsavedAt(path);
      return { unsaved: unsaved && { version: unsaved.version, text: unsaved.text } };
    },

    async "editor/write"({ path, ifVersion, text }) {
      if (!canWrite)
        throw new Error(`${path} has unsaved edits, which this editor cannot change. Ask the user to save it.`);
      const unsaved = await unsavedAt(path);
      const sessionId = sessionAt(path);
      if (!sessionId || unsaved?.version !== ifVersion) return { isApplied: false };
      const content = unsaved.text === unsaved.shown ? text : text.replaceAll("\r\n", "\n");
      await editor.writeTextFile({ sessionId, path, content });
      savedVersions.delete(path);
      return { isApplied: true };
    },
  };
}

/** Returns "" for a missing file, and undefined for anything that is not UTF-8 text of a size that can be compared. */
async function savedText(path: string): Promise<string | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats) return "";
  const bytes = stats.isFile() && stats.size <= MAX_BYTES ? await readFile(path) : undefined;
  return bytes && isUtf8(bytes) && !isBinary(bytes) ? textOf(bytes) : undefined;
}

/** The version ignores what editors change by themselves: the byte order mark, line endings and the final newline. */
function versionOfText(text: string): string {
  return versionOf(Buffer.from(text.replace(/^\uFEFF|\r(?=\n)/g, "").replace(/\n$/, "")));
}
