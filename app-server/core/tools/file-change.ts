import * as z from "zod";
import type { EditDiff } from "../../../shared/protocol/approval";
import { textHead } from "../../../shared/util/truncate";
import { isStaleError } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
import { textOf } from "../../platform/environment/text";
import { ALL_LINES } from "../agent/known-files";
import { locate } from "../approvals/access";
import { createDocument, openDocument, requireText, type Document, type Saved } from "./documents";
import { maskerFor } from "./masks";
import { ToolError, type PreparedCall, type ToolContext } from "./tool";

export const FilePath = z.string().min(1).describe("Absolute, or relative to the working folder.");

/** The size is limited because a change's diff goes into the log and onto an approval card. */
const MAX_CHANGED_FILE_BYTES = 5 * 1024 * 1024;
const MAX_ECHOED_CHARACTERS = 4000;
const MAX_ATTEMPTS = 5;

interface Target {
  path: string;
  name: string;
  document: Document | null;
}

interface Change {
  before: string | null;
  after: string;
  /** Resolves to undefined for a notebook with unsaved edits, which has no version. */
  save(): Promise<Saved | undefined>;
}

type Planned = Change & { document: Document | null; diff: EditDiff };

/**
 * The common part of the tools that write files. The change is computed once, so that the diff on the approval card is
 * what gets written.
 */
export async function prepareChange(
  filePath: string,
  context: ToolContext,
  change: (target: Target) => Change | Promise<Change>,
  maxBytes = MAX_CHANGED_FILE_BYTES,
): Promise<PreparedCall> {
  if (/[/\\]$/.test(filePath))
    throw new ToolError(`${filePath} names a folder. Folders are made as files are written in them.`);
  const { kind: _, ...place } = await locate(context.environment, context.workDir, filePath);
  const { path } = place;
  const name = displayPath(context.workDir, path);

  async function plan(): Promise<Planned> {
    const document = await openDocument(context, path, maxBytes);
    if (document) requireText(name, document);
    const computed = await change({ path, name, document });
    const placeholder =
      computed.before && (await import("./placeholders")).placeholderIn(computed.before, computed.after);
    if (placeholder)
      throw new ToolError(
        `Nothing was written: the line "${placeholder}" is a placeholder, and the code that it stands for would be deleted. Write that code out, or use Edit on just the lines that change. If you mean the line itself, add it in a separate Edit.`,
      );
    const { diffOf } = await import("./edit-diff");
    // Both sides are masked before the diff, because a few lines of a private key would not be recognised on their own.
    const masker = maskerFor(context, path, computed.before ?? "");
    const diff = diffOf(name, computed.before && masker.mask(computed.before), masker.mask(computed.after));
    return { ...computed, document, diff };
  }
  let shown: Planned | undefined;

  /** A change that the user has not been shown is computed again if another program writes the file first. */
  async function make(attempt = 1): Promise<Planned & { saved: Saved | undefined }> {
    const planned = shown ?? (await plan());
    try {
      return { ...planned, saved: await planned.save() };
    } catch (error) {
      if (shown || attempt === MAX_ATTEMPTS || !isStaleError(error)) throw error;
      return make(attempt + 1);
    }
  }

  return {
    access: { kind: "write", ...place },
    async preview() {
      shown ??= await plan();
      return { diff: shown.diff, version: shown.document?.version };
    },
    async run() {
      const { document, diff, saved } = await make();
      const known = context.knownFile(path);
      const isStale = document && known && known.version !== document.version;
      const notes = [
        `${document ? "Changed" : "Created"} ${name} (+${diff.added} -${diff.removed}).`,
        (saved?.isUnsaved ?? document?.isUnsaved) &&
          "It has unsaved edits, so the change is in the user's editor. Commands see the older file on disk until they save.",
        isStale &&
          `The file had changed since you read it, and those changes are kept. Around your edit it is:\n${textHead(diff.lines.join("\n"), MAX_ECHOED_CHARACTERS)}`,
      ];
      // An edit shows the model nothing of the rest of the file, so it does not count as having read the file for a
      // later Write.
      const hasReadAll = !document?.bytes.length || (known && !known.unread?.length);
      const file = isStale
        ? { ...known, writtenVersion: saved?.version }
        : { path, version: saved?.version ?? "", ...(!hasReadAll && { unread: ALL_LINES }) };
      return { output: notes.filter(Boolean).join(" "), file, diff };
    },
  };
}

/** The change that gives a document these bytes. */
export function changeTo(bytes: Uint8Array, { path, name, document }: Target, context: ToolContext): Change {
  if (document?.notebook) throw new ToolError(`${name} is open as a notebook, with unsaved edits. Use NotebookEdit.`);
  return {
    before: document && textOf(document.bytes),
    after: textOf(bytes),
    save: () => document?.save(bytes, context.callId) ?? createDocument(context, path, bytes, context.callId),
  };
}
