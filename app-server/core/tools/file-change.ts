// The common part of the tools that write files.

import * as z from "zod";
import type { KnownFile } from "../../../shared/protocol/turn";
import type { FileDiff } from "../../../shared/state/diffs";
import { textHead } from "../../../shared/util/truncate";
import { isStaleError } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
import { isBinary, textOf } from "../../platform/environment/text";
import { ALL_LINES } from "../agent/known-files";
import { locate, type LocatedPath } from "../approvals/access";
import { creationOf, openDocument, requireText, type Document, type DocumentWrite } from "./documents";
import { maskerFor } from "./masks";
import { ToolError, type PreparedCall, type ToolContext, type ToolResult } from "./tool";

export const FilePath = z.string().min(1);

/** The size is limited because a change's diff goes into the log and onto an approval card. */
const MAX_CHANGED_FILE_BYTES = 5 * 1024 * 1024;
const MAX_ECHOED_CHARACTERS = 4000;
const MAX_ATTEMPTS = 5;

export interface Target {
  path: string;
  name: string;
  document: Document | null;
}

/** What happens to one file. `before` is null if it is created, and `after` if it is deleted. */
export interface Change {
  target: Target;
  movedFrom?: Target;
  before: string | null;
  after: string | null;
  writes: DocumentWrite[];
}

type Planned = Change & { diff: FileDiff };

interface Plan {
  changes: Planned[];
  versions: Record<string, string | undefined>;
}

export async function locateFile(filePath: string, { environment, workDir }: ToolContext): Promise<LocatedPath> {
  if (/[/\\]$/.test(filePath))
    throw new ToolError(`${filePath} names a folder. Folders are made as files are written in them.`);
  const { path, alias } = await locate(environment, workDir, filePath);
  return { path, alias };
}

/** Prepares a call that changes one text file. */
export async function prepareChange(
  filePath: string,
  context: ToolContext,
  change: (target: Target) => Promise<Change>,
  maxBytes?: number,
): Promise<PreparedCall> {
  const place = await locateFile(filePath, context);
  async function changeText(targetAt: (path: string) => Target): Promise<Change[]> {
    const target = targetAt(place.path);
    if (target.document) requireText(target.name, target.document);
    return [await change(target)];
  }
  return prepareChanges([place], context, changeText, maxBytes);
}

/**
 * Prepares a call that changes the files at `places`, all or none. The changes are computed once, so that the diff on
 * the approval card is what gets written. There must be at least one place, and one change.
 */
export function prepareChanges(
  places: LocatedPath[],
  context: ToolContext,
  changesOf: (targetAt: (path: string) => Target) => Promise<Change[]>,
  maxBytes = MAX_CHANGED_FILE_BYTES,
): PreparedCall {
  const [first, ...others] = [...new Map(places.map((place) => [place.alias ?? place.path, place])).values()];

  async function plan(): Promise<Plan> {
    const opening = [...new Set(places.map(({ path }) => path))].map(async (path) => ({
      path,
      name: displayPath(context.workDir, path),
      document: await openDocument(context, path, maxBytes),
    }));
    const targets = new Map((await Promise.all(opening)).map((target) => [target.path, target]));
    const changes = await changesOf((path) => targets.get(path) as Target);
    return {
      changes: await Promise.all(changes.map((change) => withDiff(change, context))),
      versions: Object.fromEntries([...targets].map(([path, { document }]) => [path, document?.version])),
    };
  }
  let shown: Plan | undefined;

  /** A change that the user has not been shown is computed again if another program writes a file first. */
  async function make(attempt = 1): Promise<ToolResult> {
    const { changes } = shown ?? (await plan());
    const { saveDocuments } = await import("./save-documents");
    const writes = changes.flatMap((change) => change.writes);
    try {
      return await resultOf(changes, await saveDocuments(context, context.callId, writes), context);
    } catch (error) {
      if (shown || attempt === MAX_ATTEMPTS || !isStaleError(error)) throw error;
      return make(attempt + 1);
    }
  }

  return {
    access: { kind: "write", ...(first as LocatedPath), ...(others.length && { others }) },
    async preview() {
      shown ??= await plan();
      return { diff: await wholeDiff(shown.changes), versions: shown.versions };
    },
    run: () => make(),
  };
}

/** The change that gives a document these bytes. */
export async function changeTo(bytes: Uint8Array, target: Target, context: ToolContext): Promise<Change> {
  const { path, name, document } = target;
  if (document?.notebook) throw new ToolError(`${name} is open as a notebook, with unsaved edits. Use NotebookEdit.`);
  return {
    target,
    before: document && textOf(document.bytes),
    after: textOf(bytes),
    writes: [await (document?.writeOf(bytes) ?? creationOf(context, path, bytes))],
  };
}

/** A binary file can be moved or deleted, and its diff has no lines. */
export function shownTextOf(bytes: Uint8Array): string {
  return isBinary(bytes) ? "" : textOf(bytes);
}

async function withDiff(change: Change, context: ToolContext): Promise<Planned> {
  const { target, movedFrom, before, after } = change;
  const placeholder = before && after && (await import("./placeholders")).placeholderIn(before, after);
  if (placeholder)
    throw new ToolError(
      `Nothing was written: the line "${placeholder}" is a placeholder, and the code that it stands for would be deleted. Write that code out, or edit just the lines that change. If you mean the line itself, add it in a separate edit.`,
    );
  const { diffOf } = await import("./edit-diff");
  // Both sides are masked before the diff, because a few lines of a private key would not be recognised on their own.
  const masker = maskerFor(context, (movedFrom ?? target).path, before ?? "");
  const diff = diffOf(target.name, before && masker.mask(before), masker.mask(after ?? ""));
  return {
    ...change,
    diff: { ...diff, ...(after === null && { deleted: true }), ...(movedFrom && { oldPath: movedFrom.name }) },
  };
}

async function wholeDiff(changes: Planned[]): Promise<ToolResult["diff"]> {
  const [first, ...others] = changes.map(({ diff }) => diff);
  return first && (await import("./edit-diff")).joinDiffs([first, ...others]);
}

async function resultOf(changes: Planned[], unsaved: string[], context: ToolContext): Promise<ToolResult> {
  const sentences: string[] = [];
  const echoes: string[] = [];
  const files: KnownFile[] = [];
  for (const { target, movedFrom, after, diff, writes } of changes) {
    sentences.push(describe(diff));
    if (unsaved.includes(target.path))
      sentences.push(
        "It has unsaved edits, so the change is in the user's editor. Commands see the older file on disk until they save.",
      );
    if (after === null) continue;
    const { path } = target;
    const { document, path: oldPath } = movedFrom ?? target;
    const known = context.knownFile(oldPath);
    const version = writes.at(-1)?.version;
    if (document && known && known.version !== document.version) {
      const around = textHead(diff.lines.join("\n"), MAX_ECHOED_CHARACTERS / changes.length);
      const subject = changes.length > 1 ? target.name : "The file";
      echoes.push(
        `${subject} had changed since you read it, and those changes are kept. Around your edit it is:\n${around}`,
      );
      files.push({ ...known, path, writtenVersion: version });
      continue;
    }
    // An edit shows the model nothing of the rest of the file, so it does not count as having read the file for a
    // later Write.
    const hasReadAll = !document?.bytes.length || (known && !known.unread?.length);
    files.push({ path, version: version ?? "", ...(!hasReadAll && { unread: ALL_LINES }) });
  }
  const [file, ...otherFiles] = files;
  const output = `${sentences.join(" ")} ${echoes.join("\n")}`.trimEnd();
  return { output, file, ...(otherFiles.length && { otherFiles }), diff: await wholeDiff(changes) };
}

function describe({ path, oldPath, created, deleted, added, removed }: FileDiff): string {
  if (deleted) return `Deleted ${path}.`;
  const what = oldPath ? `Moved ${oldPath} to ${path}` : `${created ? "Created" : "Changed"} ${path}`;
  return `${what} (+${added} -${removed}).`;
}
