// What the user has typed in an editor and not saved.

import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { Cell, CellChange, EditorParams, EditorResult } from "../../../shared/protocol/editor";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { ContentChange, Environment, FileContent } from "../../platform/environment/environment";
import { textOf, versionOf } from "../../platform/environment/text";
import { codecOf } from "./codec";
import { isSame, mergeFile } from "./merge";

export interface UnsavedBuffer {
  /** UTF-8 with no byte order mark. A notebook's is its cells as JSON. */
  text: Uint8Array;
  notebook?: { cells: Cell[]; save(change: CellChange): Promise<void> };
  /** Fails if the user has typed since: their work wins. */
  save(text: Uint8Array): Promise<void>;
  /** From such a text to the file that the editor would save, and back. */
  asFile(text: Uint8Array): Promise<FileContent>;
  asText(bytes: Uint8Array): Promise<Uint8Array>;
}

type Holder = { editorId: number } & NonNullable<EditorResult<"editor/read">["unsaved"]>;

const MARK = Buffer.from("\uFEFF");

/** A user who types without a pause changes the buffer's version between each read of it and the write. */
const MAX_MERGE_ATTEMPTS = 200;

/** `encoding` is what an editor takes the file for, if not UTF-8. */
export async function askAbout(
  environment: Environment,
  path: string,
): Promise<{ buffer?: UnsavedBuffer; encoding?: string; isOpen: boolean }> {
  const answers = await environment.askEditors({ request: "editor/read", params: { path } });
  const [holder, other] = answers.flatMap(({ editorId, result: { unsaved } }) =>
    unsaved ? [{ editorId, ...unsaved }] : [],
  );
  if (other) throw clash(path, "has unsaved edits in two windows", "Save one and close the other.");
  const encoding = answers.find(({ result }) => result.encoding)?.result.encoding;
  const isOpen = answers.some(({ result }) => result.isOpen);
  return {
    buffer:
      holder &&
      (holder.cells
        ? notebookOf(environment, path, holder, holder.cells)
        : bufferOf(environment, path, holder, encoding)),
    encoding,
    isOpen,
  };
}

/**
 * Waits until the editors show a change that has just been written to an open file. A user who typed first has a buffer
 * without it, and an editor refuses to save that over a changed file. The change then moves from the disk into the
 * buffer and is `unsaved`, unless it would `clash` with what was typed. With `keepsDisk` it is then in both.
 */
export async function showInEditors(
  environment: Environment,
  change: ContentChange,
  { keepsDisk = false } = {},
): Promise<"saved" | "unsaved" | "clash"> {
  const { path } = change;
  const answers = await environment.askEditors({ request: "editor/read", params: { path } });
  const reloads = answers.map(async ({ editorId, result: { isOpen, unsaved } }) => {
    if (!isOpen) return !unsaved;
    const [answer] = await environment.askEditors({ request: "editor/reload", params: { path }, editorId });
    return answer?.result.isCurrent ?? true;
  });
  if ((await Promise.all(reloads)).every(Boolean)) return "saved";
  const outcome = await mergeIntoBuffer(environment, change);
  if (outcome !== "merged") return outcome === "clash" ? "clash" : "saved";
  if (!keepsDisk) await takeBackWrite(environment, change);
  return "unsaved";
}

/** Makes a change in the file's unsaved buffer, around whatever the user is typing there. */
export async function mergeIntoBuffer(
  environment: Environment,
  { path, before, after }: ContentChange,
): Promise<"merged" | "already there" | "no buffer" | "clash"> {
  for (let attempt = 0; attempt < MAX_MERGE_ATTEMPTS; attempt++) {
    const { buffer } = await askAbout(environment, path);
    if (!buffer) return "no buffer";
    const typed = await buffer.asFile(buffer.text);
    const merge = mergeFile(before, after, typed);
    if ("conflict" in merge || !merge.content) return "clash";
    if (isSame(merge.content, typed)) return "already there";
    const text = await buffer.asText(merge.content.bytes);
    try {
      await buffer.save(text);
      return "merged";
    } catch (error) {
      if (!isKind(error, "conflict")) throw error;
    }
  }
  return "clash";
}

/** For the user, who will be asked to choose when they save. */
export function describeClash(name: string): string {
  return `${name} changed on disk where you were typing, so your editor does not show that. Compare the two when you save.`;
}

export async function takeBackWrite(environment: Environment, { path, before, after }: ContentChange): Promise<void> {
  const writes = [{ path, ifVersion: after && versionOf(after.bytes), content: before }];
  await environment.writeFiles({ callId: randomUUID(), writes });
}

function bufferOf(environment: Environment, path: string, holder: Holder, encoding: string | undefined): UnsavedBuffer {
  const { editorId, version: ifVersion, text } = holder;
  return {
    text: Buffer.from(text),
    save: (changed) =>
      write(environment, editorId, "editor/write", { path, ifVersion, text: Buffer.from(changed).toString() }),

    async asFile(changed) {
      const [saved, codec] = [await environment.readFile({ path }), await codecOf(encoding, path)];
      const mark = /^utf-?(8|16|$)/i.test(encoding ?? "utf") ? Buffer.from(codec.encode(MARK)) : Buffer.alloc(0);
      const isMarked = saved && mark.equals(saved.bytes.subarray(0, mark.length));
      return {
        bytes: Buffer.concat([...(isMarked ? [mark] : []), codec.encode(changed)]),
        mode: saved?.mode ?? "file",
        permissions: saved?.permissions,
      };
    },

    async asText(bytes) {
      const decoded = (await codecOf(encoding, path)).decode(bytes);
      if (!isUtf8(decoded)) throw clash(path, "has unsaved edits in another encoding", "Save it first.");
      return MARK.equals(decoded.subarray(0, MARK.length)) ? decoded.subarray(MARK.length) : decoded;
    },
  };
}

function notebookOf(
  environment: Environment,
  path: string,
  { editorId, version }: Holder,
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
      for (const change of rest) await (await askAbout(environment, path)).buffer?.notebook?.save(change);
    },

    async asFile(text) {
      const saved = await environment.readFile({ path });
      const bytes = (await import("./notebook")).withCells(saved?.bytes, cellsIn(text));
      return { bytes, mode: saved?.mode ?? "file", permissions: saved?.permissions };
    },

    async asText(bytes) {
      const found = (await import("./notebook")).cellsOf({ bytes });
      if (!found) throw clash(path, "is a notebook with unsaved edits", "Save it first.");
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
  if (!answer) throw clash(path, "may or may not have changed, as the editor did not confirm it", "Read it to see.");
  if (!answer.result.isApplied) throw clash(path, "has just been typed in", "Nothing was changed; try again.");
}

function clash(path: string, reason: string, next: string): TillerError {
  return new TillerError("conflict", `${path} ${reason}. ${next}`, [{ path, reason: `it ${reason}` }]);
}
