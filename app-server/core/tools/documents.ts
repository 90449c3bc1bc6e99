// A file as the user has it: their unsaved buffer if there is one, and in the encoding that it or they have named.

import { isUtf8 } from "node:buffer";
import type { Cell, CellChange } from "../../../shared/protocol/editor";
import { foldersOf } from "../../../shared/state/session";
import type { ContentChange } from "../../platform/environment/environment";
import { isBinary, versionOf } from "../../platform/environment/text";
import { matchesPath } from "../approvals/patterns";
import { pathInProject } from "../approvals/special-paths";
import { readEditorState, type UnsavedBuffer } from "../files/buffers";
import { codecOf, markedEncodingOf } from "../files/codec";
import { ToolError, type Workspace } from "./tool";

export interface Document {
  /** UTF-8 where the encoding is known, and otherwise the bytes on disk. */
  bytes: Uint8Array;
  version: string;
  isUnsaved: boolean;
  /** Set for a notebook with unsaved edits, which is changed cell by cell and not through `bytes`. */
  notebook?: { cells: Cell[]; writeOf(change: CellChange): Promise<DocumentWrite> };
  /** The write that gives it these bytes. With `newPath`, it creates a file there of the same encoding and mode. */
  writeOf(bytes: Uint8Array, newPath?: string): Promise<DocumentWrite>;
  /** The write that deletes it. A file with unsaved edits has none. */
  deletion?: DocumentWrite;
}

/** A change that `saveDocuments` can make. It fails if the user has changed the document since it was opened. */
export interface DocumentWrite extends ContentChange {
  /** The version that must still be on the disk, or null if no file may be there. */
  ifVersion: string | null;
  /** The document's version afterwards. A notebook with unsaved edits has none, and neither has a deleted file. */
  version?: string;
  /** Set for a change that is made in the user's editor, and not on the disk. */
  saveInBuffer?: () => Promise<void>;
}

export const UNSAVED_NOTE =
  "The user has unsaved edits in this file. This is their editor's copy; commands see the older one on disk.";

/** Null if there is no such file. */
export async function openDocument(workspace: Workspace, path: string, maxBytes?: number): Promise<Document | null> {
  const { environment } = workspace;
  const { buffer, encoding: inEditor } = await readEditorState(environment, path);
  if (buffer) return unsavedDocument(path, buffer);

  const file = await environment.readFile({ path, maxBytes });
  if (!file) return null;
  const named = (): string | undefined => encodingInSettings(workspace, path) ?? inEditor;
  const codec = await codecOf(imageTypeOf(file.bytes) ? undefined : (markedEncodingOf(file.bytes) ?? named()), path);
  const { version, ...before } = file;
  return {
    bytes: codec.decode(file.bytes),
    version,
    isUnsaved: false,
    async writeOf(text, newPath) {
      const bytes = codec.encode(text);
      const write = { path, before, after: { ...before, bytes }, ifVersion: version, version: versionOf(bytes) };
      if (!newPath) return write;
      const { mode, permissions } = before;
      return { ...write, path: newPath, before: null, after: { bytes, mode, permissions }, ifVersion: null };
    },
    deletion: { path, before, after: null, ifVersion: version },
  };
}

export async function creationOf(workspace: Workspace, path: string, text: Uint8Array): Promise<DocumentWrite> {
  const bytes = (await codecOf(encodingInSettings(workspace, path), path)).encode(text);
  return { path, before: null, after: { bytes, mode: "file" }, ifVersion: null, version: versionOf(bytes) };
}

export function deletionOf(name: string, { deletion }: Document): DocumentWrite {
  if (!deletion) throw cannotMove(name);
  return deletion;
}

function cannotMove(name: string): ToolError {
  return new ToolError(
    `Nothing was changed: ${name} cannot be moved or deleted while the user has unsaved edits in it.`,
  );
}

export function requireText(name: string, { bytes }: Pick<Document, "bytes">): void {
  if (!isBinary(bytes)) return;
  throw new ToolError(
    `${name} is binary, or UTF-16 with no byte order mark. If it is text, the user can open it in the editor or name its encoding in the setting "encodings".`,
  );
}

/** Recognises an image by its content, whatever the file is called. */
export function imageTypeOf(bytes: Uint8Array): string | undefined {
  const start = Buffer.from(bytes.subarray(0, 12)).toString("latin1");
  if (start.startsWith("\x89PNG\r\n")) return "image/png";
  if (start.startsWith("\xff\xd8\xff")) return "image/jpeg";
  if (/^GIF8[79]a/.test(start) && !(isUtf8(bytes) && !isBinary(bytes))) return "image/gif";
  return /^RIFF.{4}WEBP/s.test(start) ? "image/webp" : undefined;
}

function unsavedDocument(path: string, buffer: UnsavedBuffer): Document {
  const { text, notebook } = buffer;
  return {
    bytes: text,
    version: versionOf(text),
    isUnsaved: true,
    notebook: notebook && {
      cells: notebook.cells,
      async writeOf(change) {
        const before = await buffer.asFile(text);
        const after = { ...before, bytes: (await import("../files/notebook")).withCellChanged(before.bytes, change) };
        return { path, before, after, ifVersion: null, saveInBuffer: () => notebook.save(change) };
      },
    },
    async writeOf(changed, newPath) {
      if (newPath) throw cannotMove(path);
      const change = { path, before: await buffer.asFile(text), after: await buffer.asFile(changed) };
      return { ...change, ifVersion: null, version: versionOf(changed), saveInBuffer: () => buffer.save(changed) };
    },
  };
}

/** A folder's setting wins over the user's, and a later glob over an earlier one. */
function encodingInSettings({ layers, state }: Workspace, path: string): string | undefined {
  const named = layers.flatMap(({ settings, folder }) => {
    const options = {
      bases: folder ? [folder] : foldersOf(state),
      isRestriction: true,
      reachesOutside: false,
    };
    return Object.entries(settings.encodings ?? {}).filter(([glob]) =>
      matchesPath(glob, pathInProject(path, state), options),
    );
  });
  return named.at(-1)?.[1];
}
