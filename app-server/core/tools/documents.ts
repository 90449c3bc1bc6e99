// A file as the user has it: their unsaved buffer if there is one, and in the encoding that they have named.

import { isUtf8 } from "node:buffer";
import type { Cell, CellChange } from "../../../shared/protocol/editor";
import { foldersOf } from "../../../shared/state/session";
import type { ContentChange, VersionedFile } from "../../platform/environment/environment";
import { isBinary, versionOf } from "../../platform/environment/text";
import { matchesPath } from "../approvals/patterns";
import { pathInProject } from "../approvals/special-paths";
import { readEditorState, showInEditors, undoWrite, type UnsavedBuffer } from "../files/buffers";
import { codecOf } from "../files/codec";
import { ToolError, type Workspace } from "./tool";

export interface Document {
  /** UTF-8 where the encoding is known, and otherwise the bytes on disk. */
  bytes: Uint8Array;
  version: string;
  isUnsaved: boolean;
  /** Set for a notebook with unsaved edits, which is changed cell by cell and not through `bytes`. */
  notebook?: { cells: Cell[]; save(change: CellChange): Promise<void> };
  /** Fails if the user has changed the document since it was opened, so that their edit is never overwritten. */
  save(bytes: Uint8Array, callId: string): Promise<Saved>;
}

export interface Saved {
  version: string;
  /** The change is in the user's editor, and not on the disk. */
  isUnsaved: boolean;
}

export const UNSAVED_NOTE =
  "The user has unsaved edits in this file. This is their editor's copy; commands see the older one on disk.";

/** Null if there is no such file. */
export async function openDocument(workspace: Workspace, path: string, maxBytes?: number): Promise<Document | null> {
  const { environment } = workspace;
  const { buffer, encoding: inEditor } = await readEditorState(environment, path);
  if (buffer) return unsavedDocument(workspace, path, buffer);

  const file = await environment.readFile({ path, maxBytes });
  if (!file) return null;
  const encoding = imageTypeOf(file.bytes) ? undefined : (encodingInSettings(workspace, path) ?? inEditor);
  const codec = await codecOf(encoding, path);
  return {
    bytes: codec.decode(file.bytes),
    version: file.version,
    isUnsaved: false,
    save: (bytes, callId) => write(workspace, callId, path, file, codec.encode(bytes)),
  };
}

export async function createDocument(
  workspace: Workspace,
  path: string,
  text: Uint8Array,
  callId: string,
): Promise<Saved> {
  return write(workspace, callId, path, null, (await codecOf(encodingInSettings(workspace, path), path)).encode(text));
}

async function write(
  workspace: Workspace,
  callId: string,
  path: string,
  before: VersionedFile | null,
  bytes: Uint8Array,
): Promise<Saved> {
  const { environment } = workspace;
  const mode = before?.mode ?? "file";
  const change = { path, before, after: { ...before, bytes, mode } };
  return recorded(workspace, change, async () => {
    const writes = [{ path, ifVersion: before?.version ?? null, content: { bytes, mode } }];
    await environment.writeFiles({ callId, writes });
    const shown = before ? await showInEditors(environment, change) : "saved";
    if (shown !== "conflict") return { version: versionOf(bytes), isUnsaved: shown === "unsaved" };
    await undoWrite(environment, change);
    throw new ToolError(`The user has just typed at the same place in ${path}. Nothing was changed; read it again.`);
  });
}

/** A change is recorded before it is made, so that it can be undone even after a crash. */
async function recorded<T>(workspace: Workspace, change: ContentChange, make: () => Promise<T>): Promise<T> {
  await workspace.beforeWrite?.(change);
  try {
    return await make();
  } catch (error) {
    // The opposite record cancels the first.
    await workspace.beforeWrite?.({ path: change.path, before: change.after, after: change.before });
    throw error;
  }
}

export function requireText(name: string, { bytes }: Document): void {
  if (!isBinary(bytes)) return;
  throw new ToolError(
    `${name} is binary, or UTF-16. If it is text, the user can open it in the editor or name its encoding in the setting "encodings".`,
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

function unsavedDocument(workspace: Workspace, path: string, buffer: UnsavedBuffer): Document {
  const { text, notebook } = buffer;
  return {
    bytes: text,
    version: versionOf(text),
    isUnsaved: true,
    notebook: notebook && {
      cells: notebook.cells,
      async save(change) {
        const before = await buffer.asFile(text);
        const after = { ...before, bytes: (await import("../files/notebook")).withCellChanged(before.bytes, change) };
        await recorded(workspace, { path, before, after }, () => notebook.save(change));
      },
    },
    async save(changed) {
      const change = { path, before: await buffer.asFile(text), after: await buffer.asFile(changed) };
      await recorded(workspace, change, () => buffer.save(changed));
      return { version: versionOf(changed), isUnsaved: true };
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
