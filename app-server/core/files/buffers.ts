// What the user has typed in an editor and not saved.

import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { Cell, CellChange, EditorParams, EditorResult } from "../../../shared/protocol/editor";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import type { ContentChange, Environment, FileContent } from "../../platform/environment/environment";
import { versionOf } from "../../platform/environment/text";
import { codecOf } from "./codec";
import { isSame, mergeFile } from "./merge";

export interface UnsavedBuffer {
  /** UTF-8 with no byte order mark. */
  text: Uint8Array;
  /** Of a notebook, which has no `text`. */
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
  return { buffer: holder && bufferOf(environment, path, holder, encoding), encoding, isOpen };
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
    if (!buffer || buffer.notebook) return "no buffer";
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
  const { editorId, version: ifVersion, text, cells } = holder;

  async function write<R extends "editor/write" | "editor/writeCell">(
    request: R,
    params: EditorParams<R>,
  ): Promise<void> {
    const [answer] = await environment.askEditors({ request, params, editorId });
    if (!answer) throw clash(path, "may or may not have changed, as the editor did not confirm it", "Read it to see.");
    if (!answer.result.isApplied) throw clash(path, "has just been typed in", "Nothing was changed; try again.");
  }

  return {
    text: Buffer.from(cells ? JSON.stringify(cells) : text),
    notebook: cells && { cells, save: (change) => write("editor/writeCell", { path, ifVersion, change }) },
    save: (changed) => write("editor/write", { path, ifVersion, text: Buffer.from(changed).toString() }),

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

function clash(path: string, reason: string, next: string): TillerError {
  return new TillerError("conflict", `${path} ${reason}. ${next}`, [{ path, reason: `it ${reason}` }]);
}
