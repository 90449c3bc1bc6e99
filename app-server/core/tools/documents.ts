// A file as the user has it: their unsaved buffer if there is one, and in the encoding that they have named.

import { isUtf8 } from "node:buffer";
import type { Cell, CellChange, EditorParams, EditorResult } from "../../../shared/protocol/editor";
import { foldersOf } from "../../../shared/state/session";
import { isBinary, versionOf } from "../../platform/environment/text";
import { matchesPath } from "../approvals/patterns";
import { twinInProject } from "../approvals/places";
import { ToolError, type Workspace } from "./tool";

export interface Document {
  /** UTF-8 where the encoding is known, and otherwise the bytes on disk. */
  bytes: Uint8Array;
  version: string;
  isUnsaved: boolean;
  /** Of a notebook with unsaved edits, which has no `bytes`. */
  notebook?: { cells: Cell[]; save(change: CellChange): Promise<void> };
  /** Returns the new version. Fails if the user has changed the document since: their work wins. */
  save(bytes: Uint8Array, callId: string): Promise<string>;
}

interface Codec {
  decode(bytes: Uint8Array): Uint8Array;
  encode(bytes: Uint8Array): Uint8Array;
}

export const UNSAVED_NOTE =
  "The user has unsaved edits in this file. This is their editor's copy; commands see the older one on disk.";

/** Null if there is no such file. */
export async function openDocument(workspace: Workspace, path: string, maxBytes?: number): Promise<Document | null> {
  const { environment } = workspace;
  const answers = await environment.askEditors({ request: "editor/read", params: { path } });
  const [holder, other] = answers.flatMap(({ editorId, result: { unsaved } }) =>
    unsaved ? [{ editorId, ...unsaved }] : [],
  );
  if (other)
    throw new ToolError(`${path} has unsaved edits in two windows. Ask the user to save one and close the other.`);
  if (holder) return unsavedDocument(workspace, path, holder);

  const file = await environment.readFile({ path, maxBytes });
  if (!file) return null;
  const encoding =
    encodingInSettings(workspace, path) ?? answers.find(({ result }) => result.encoding)?.result.encoding;
  const codec = encoding && !imageTypeOf(file.bytes) ? await codecOf(encoding, path) : undefined;
  return {
    bytes: codec?.decode(file.bytes) ?? file.bytes,
    version: file.version,
    isUnsaved: false,
    async save(bytes, callId) {
      const content = { bytes: codec?.encode(bytes) ?? bytes, mode: file.mode };
      return (await environment.writeFiles({ callId, writes: [{ path, ifVersion: file.version, content }] }))[0] ?? "";
    },
  };
}

export async function createDocument(
  workspace: Workspace,
  path: string,
  text: Uint8Array,
  callId: string,
): Promise<string> {
  const encoding = encodingInSettings(workspace, path);
  const content = { bytes: encoding ? (await codecOf(encoding, path)).encode(text) : text, mode: "file" as const };
  return (await workspace.environment.writeFiles({ callId, writes: [{ path, ifVersion: null, content }] }))[0] ?? "";
}

export function requireText(name: string, { bytes }: Document): void {
  if (!isBinary(bytes)) return;
  throw new ToolError(
    `${name} is binary, or UTF-16. If it is text, the user can open it in the editor or name its encoding in the setting "encodings".`,
  );
}

/** By content, whatever the file is called. */
export function imageTypeOf(bytes: Uint8Array): string | undefined {
  const start = Buffer.from(bytes.subarray(0, 12)).toString("latin1");
  if (start.startsWith("\x89PNG\r\n")) return "image/png";
  if (start.startsWith("\xff\xd8\xff")) return "image/jpeg";
  if (/^GIF8[79]a/.test(start) && !(isUtf8(bytes) && !isBinary(bytes))) return "image/gif";
  return /^RIFF.{4}WEBP/s.test(start) ? "image/webp" : undefined;
}

function unsavedDocument(
  { environment }: Workspace,
  path: string,
  {
    editorId,
    version: ifVersion,
    text,
    cells,
  }: { editorId: number } & NonNullable<EditorResult<"editor/read">["unsaved"]>,
): Document {
  async function write<R extends "editor/write" | "editor/writeCell">(
    request: R,
    params: EditorParams<R>,
  ): Promise<void> {
    const [answer] = await environment.askEditors({ request, params, editorId });
    if (!answer)
      throw new ToolError(
        `The editor did not confirm the change to ${path}. Read the file to see whether it was made.`,
      );
    if (!answer.result.isApplied)
      throw new ToolError(`The user has just typed in ${path}. Nothing was changed; try again.`);
  }
  const bytes = Buffer.from(cells ? JSON.stringify(cells) : text);
  return {
    bytes,
    version: versionOf(bytes),
    isUnsaved: true,
    notebook: cells && { cells, save: (change) => write("editor/writeCell", { path, ifVersion, change }) },
    async save(changed) {
      await write("editor/write", { path, ifVersion, text: Buffer.from(changed).toString() });
      return versionOf(changed);
    },
  };
}

/** A folder's word wins over the user's, and a later glob over an earlier. */
function encodingInSettings({ layers, state }: Workspace, path: string): string | undefined {
  const named = layers.flatMap(({ settings, folder }) => {
    const options = {
      bases: folder ? [folder] : foldersOf(state),
      isRestriction: true,
      reachesOutside: false,
    };
    return Object.entries(settings.encodings ?? {}).filter(([glob]) =>
      matchesPath(glob, twinInProject(path, state), options),
    );
  });
  return named.at(-1)?.[1];
}

/** It refuses whatever would not come back the same, as the library itself writes `?` without a word. */
async function codecOf(encoding: string, path: string): Promise<Codec> {
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(encoding))
    throw new ToolError(`The encoding "${String(encoding)}" that is set for ${path} is unknown.`);
  const decode = (bytes: Uint8Array): string => iconv.decode(Buffer.from(bytes), encoding, { stripBOM: false });
  const encode = (text: string): Buffer => iconv.encode(text, encoding, { addBOM: false });
  return {
    decode(bytes) {
      const text = decode(bytes);
      if (encode(text).equals(bytes)) return Buffer.from(text);
      throw new ToolError(`${path} is said to be ${encoding}, but is not. It is left as it is.`);
    },
    encode(bytes) {
      const text = Buffer.from(bytes).toString();
      if (decode(encode(text)) === text) return encode(text);
      throw new ToolError(`${path} is ${encoding}, which cannot hold some of the new text. Nothing was changed.`);
    },
  };
}
