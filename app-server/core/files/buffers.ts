// What the user has typed in an editor and not saved.

import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { Cell, CellChange, EditorParams, EditorResult } from "../../../shared/protocol/editor";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { ContentChange, Environment, FileContent } from "../../platform/environment/environment";
import { textOf, versionOf } from "../../platform/environment/text";
import { codecOf, markedEncodingOf } from "./codec";
import { isSame, mergeFile } from "./merge";

export interface UnsavedBuffer {
  /** UTF-8 with no byte order mark. A notebook's is its cells as JSON. */
  text: Uint8Array;
  notebook?: { cells: Cell[]; save(change: CellChange): Promise<void> };
  /** Fails if the user has typed since the buffer was read, so that their edit is never overwritten. */
  save(text: Uint8Array): Promise<void>;
  /** Converts buffer text to the file that the editor would save. `asText` converts back. */
  asFile(text: Uint8Array): Promise<FileContent>;
  asText(bytes: Uint8Array): Promise<Uint8Array>;
}

type EditorBuffer = { editorId: number } & NonNullable<EditorResult<"editor/read">["unsaved"]>;

const BYTE_ORDER_MARK = Buffer.from("\uFEFF");

/** A user who types without a pause changes the buffer's version between each read of it and the write. */
const MAX_MERGE_ATTEMPTS = 200;

/** Asks the attached editors about a file. `encoding` is the one that an editor uses for it, if that is not UTF-8. */
export async function readEditorState(
  environment: Environment,
  path: string,
): Promise<{ buffer?: UnsavedBuffer; encoding?: string; isOpen: boolean }> {
  const answers = await environment.askEditors({ request: "editor/read", params: { path } });
  const [unsavedIn, other] = answers.flatMap(({ editorId, result: { unsaved } }) =>
    unsaved ? [{ editorId, ...unsaved }] : [],
  );
  if (other) throw conflictError(path, "has unsaved edits in two windows", "Save one and close the other.");
  const encoding = answers.find(({ result }) => result.encoding)?.result.encoding;
  const isOpen = answers.some(({ result }) => result.isOpen);
  if (!unsavedIn) return { buffer: undefined, encoding, isOpen };
  const buffer = unsavedIn.cells
    ? notebookOf(environment, path, unsavedIn, unsavedIn.cells)
    : bufferOf(environment, path, unsavedIn, encoding);
  return { buffer, encoding, isOpen };
}

/**
 * Waits until the editors show a change that has just been written to an open file. If the user typed first, their
 * buffer lacks the change, and the editor would refuse to save it over the changed file. The change then moves from the
 * disk into the buffer ("unsaved"), unless it overlaps what was typed ("conflict"). With `keepsDisk` it stays on the
 * disk too.
 */
export async function showInEditors(
  environment: Environment,
  change: ContentChange,
  { keepsDisk = false } = {},
): Promise<"saved" | "unsaved" | "conflict"> {
  const { path } = change;
  const answers = await environment.askEditors({ request: "editor/read", params: { path } });
  const reloads = answers.map(async ({ editorId, result: { isOpen, unsaved } }) => {
    if (!isOpen) return !unsaved;
    const [answer] = await environment.askEditors({ request: "editor/reload", params: { path }, editorId });
    return answer?.result.isCurrent ?? true;
  });
  if ((await Promise.all(reloads)).every(Boolean)) return "saved";
  const outcome = await mergeIntoBuffer(environment, change);
  if (outcome !== "merged") return outcome === "conflict" ? "conflict" : "saved";
  if (!keepsDisk) await undoWrites(environment, [change]);
  return "unsaved";
}

/** Makes a change in the file's unsaved buffer, around whatever the user is typing there. */
export async function mergeIntoBuffer(
  environment: Environment,
  { path, before, after }: ContentChange,
): Promise<"merged" | "already there" | "no buffer" | "conflict"> {
  for (let attempt = 0; attempt < MAX_MERGE_ATTEMPTS; attempt++) {
    const { buffer } = await readEditorState(environment, path);
    if (!buffer) return "no buffer";
    const typed = await buffer.asFile(buffer.text);
    const merge = mergeFile(before, after, typed);
    if ("conflict" in merge || !merge.content) return "conflict";
    if (isSame(merge.content, typed)) return "already there";
    const text = await buffer.asText(merge.content.bytes);
    try {
      await buffer.save(text);
      return "merged";
    } catch (error) {
      if (!isKind(error, "conflict")) throw error;
    }
  }
  return "conflict";
}

/** The notice for a user whose editor will ask them to choose between two versions when they save. */
export function describeEditConflict(name: string): string {
  return `${name} changed on disk where you were typing, so your editor does not show that. Compare the two when you save.`;
}

export async function undoWrites(environment: Environment, changes: ContentChange[]): Promise<void> {
  const writes = changes.map(({ path, before, after }) => ({
    path,
    ifVersion: after && versionOf(after.bytes),
    content: before,
  }));
  await environment.writeFiles({ callId: randomUUID(), writes });
}

function bufferOf(
  environment: Environment,
  path: string,
  unsavedIn: EditorBuffer,
  inEditor: string | undefined,
): UnsavedBuffer {
  const { editorId, version: ifVersion, text } = unsavedIn;
  // Some editors do not say which encoding they will save in.
  const encodingOf = (bytes: Uint8Array | undefined): string | undefined =>
    inEditor ?? (bytes && markedEncodingOf(bytes));
  return {
    text: Buffer.from(text),
    save: (changed) =>
      write(environment, editorId, "editor/write", { path, ifVersion, text: Buffer.from(changed).toString() }),

    async asFile(changed) {
      const saved = await environment.readFile({ path });
      const encoding = encodingOf(saved?.bytes);
      const codec = await codecOf(encoding, path);
      const mark = /^utf-?(8|16|$)/i.test(encoding ?? "utf")
        ? Buffer.from(codec.encode(BYTE_ORDER_MARK))
        : Buffer.alloc(0);
      const isMarked = saved && mark.equals(saved.bytes.subarray(0, mark.length));
      return {
        bytes: Buffer.concat([...(isMarked ? [mark] : []), codec.encode(changed)]),
        mode: saved?.mode ?? "file",
        permissions: saved?.permissions,
      };
    },

    async asText(bytes) {
      const decoded = (await codecOf(encodingOf(bytes), path)).decode(bytes);
      if (!isUtf8(decoded)) throw conflictError(path, "has unsaved edits in another encoding", "Save it first.");
      return BYTE_ORDER_MARK.equals(decoded.subarray(0, BYTE_ORDER_MARK.length))
        ? decoded.subarray(BYTE_ORDER_MARK.length)
        : decoded;
    },
  };
}

function notebookOf(
  environment: Environment,
  path: string,
  { editorId, version }: EditorBuffer,
  cells: Cell[],
): UnsavedBuffer {
  const cellsIn = (text: Uint8Array): Cell[] => JSON.parse(textOf(text)) as Cell[];
  const save = (change: CellChange): Promise<void> =>
    write(environment, editorId, "editor/writeCell", { path, ifVersion: version, change });
  return {
    text: Buffer.from(JSON.stringify(cells)),
    notebook: { cells, save },

    async save(text) {
      const [first, ...rest] = (await import("./notebook")).cellChangesBetween(cells, cellsIn(text));
      if (first) await save(first);
      // An editor takes one cell at a time, and each gives the notebook a new version.
      for (const change of rest) await (await readEditorState(environment, path)).buffer?.notebook?.save(change);
    },

    async asFile(text) {
      const saved = await environment.readFile({ path });
      const bytes = (await import("./notebook")).withCells(saved?.bytes, cellsIn(text));
      return { bytes, mode: saved?.mode ?? "file", permissions: saved?.permissions };
    },

    async asText(bytes) {
      const found = (await import("./notebook")).cellsOf({ bytes });
      if (!found) throw conflictError(path, "is a notebook with unsaved edits", "Save it first.");
      return Buffer.from(JSON.stringify(found.map(({ id, type, source }) => ({ id, type, source }))));
    },
  };
}

async function write<R extends "editor/write" | "editor/writeCell">(
  environment: Environment,
  editorId: number,
  request: R,
  params: EditorParams<R> & { path: string },
): Promise<void> {
  const { path } = params;
  const [answer] = await environment.askEditors({ request, params, editorId });
  if (!answer)
    throw conflictError(path, "may or may not have changed, as the editor did not confirm it", "Read it to see.");
  if (!answer.result.isApplied)
    throw conflictError(path, "has just been edited in your editor", "Nothing was changed; try again.");
}

function conflictError(path: string, reason: string, next: string): TillerError {
  return new TillerError("conflict", `${path} ${reason}. ${next}`, [{ path, reason: `it ${reason}` }]);
}
