// ACP gives a file's text as the editor has it, and does not say whether it is saved. The disk tells.

import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import type { EditorHandlers } from "../../../shared/protocol/editor";
import { isBinary, textOf, versionOf } from "../../platform/environment/text";
import type { EditorConnection } from "./connection";

const MAX_BYTES = 5 * 1024 * 1024;
const REMEMBERED_VERSIONS = 8;

/** `sessionAt` names a session whose folders hold the path. */
export function bufferHandlers(
  editor: EditorConnection,
  canWrite: boolean,
  sessionAt: (path: string) => string | undefined,
): Pick<EditorHandlers, "editor/read" | "editor/write"> {
  /** An editor that shows one of these has not reloaded the file yet, and holds nothing of the user's. */
  const savedVersions = new Map<string, string[]>();

  async function unsavedAt(path: string): Promise<{ version: string; text: string; shown: string } | undefined> {
    const sessionId = sessionAt(path);
    const saved = sessionId && (await savedText(path));
    if (!sessionId || saved === undefined) return undefined;
    const known = [...new Set([versionOfText(saved), ...(savedVersions.get(path) ?? [])])];
    const answer = await editor.readTextFile({ sessionId, path }).catch(() => undefined);
    const age = answer ? known.indexOf(versionOfText(answer.content)) : -1;
    // An editor that has caught up goes back to an earlier text only by the user's own undo.
    savedVersions.set(path, known.slice(0, age < 0 ? REMEMBERED_VERSIONS : age + 1));
    if (!answer || age >= 0) return undefined;
    const shown = answer.content.replace(/^\uFEFF/, "");
    // Some editors hand out LF whatever the file has.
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

/** Undefined for what no editor's text can be compared with. */
async function savedText(path: string): Promise<string | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats) return "";
  const bytes = stats.isFile() && stats.size <= MAX_BYTES ? await readFile(path) : undefined;
  return bytes && isUtf8(bytes) && !isBinary(bytes) ? textOf(bytes) : undefined;
}

/** Blind to what editors change by themselves: the byte order mark, line endings and the last of them. */
function versionOfText(text: string): string {
  return versionOf(Buffer.from(text.replace(/^\uFEFF|\r(?=\n)/g, "").replace(/\n$/, "")));
}
