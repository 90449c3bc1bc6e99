// Maps between the two sides of a changed file and the URIs of the documents that show them.

import { lstatSync } from "node:fs";
import { resolve } from "node:path";
import * as vscode from "vscode";
import type { ChangedFile } from "../../shared/features/review/protocol";
import type { SessionState } from "../../shared/protocol/session";
import { isInHiddenWorktree, isOnDisk, realPathOf, uriInWorkspace, uriOfPath } from "../editor/paths";

export const SCHEME = "tiller";

export type Side = "before" | "after";

export interface Listing {
  session: SessionState;
  root: string;
  files: ChangedFile[];
}

export interface DiffQuery {
  sessionId: string;
  path: string;
  side: Side;
  /** Set if the document always shows one fixed version. Null if the file does not exist in that version. */
  contentId?: string | null;
}

/** The "after" side is the real file, in the user's folder or in the worktree, so that they can edit it. */
export function uriOf({ session, root, files }: Listing, path: string, side: Side): vscode.Uri {
  const file = files.find((other) => other.path === path);
  const isText = !file || (file.after && !file.binary);
  const real = isText && isPlainFile(resolve(root, path)) ? fileAt(resolve(root, path)) : undefined;
  if (side === "after" && real) return real;
  // The diff of all files takes two sides with different paths for a rename.
  const shownPath = side === "before" ? (file?.oldPath ?? real?.path) : undefined;
  return versionAt({ sessionId: session.sessionId, path, side }, shownPath);
}

export function versionAt(query: DiffQuery, shownPath = query.path): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${shownPath.replace(/^\//, "")}`, query: JSON.stringify(query) });
}

/** A link would show what it leads to, and a worktree may be removed, or on another machine. */
function isPlainFile(path: string): boolean {
  try {
    return lstatSync(path).isFile();
  } catch {
    return false;
  }
}

export function fileAt(path: string): vscode.Uri {
  return (isInHiddenWorktree(path) ? undefined : uriInWorkspace(path)) ?? uriOfPath(path);
}

export function diffQueryOf({ scheme, query }: vscode.Uri): DiffQuery | undefined {
  return scheme === SCHEME && query ? (JSON.parse(query) as DiffQuery) : undefined;
}

export function changedFileAt(
  changes: Listing | undefined,
  uri: vscode.Uri,
): { file: ChangedFile; side: Side } | undefined {
  const address = diffQueryOf(uri);
  const real = changes?.files.length && isOnDisk(uri) && realPathOf(uri);
  const file = changes?.files.find(({ path }) =>
    address
      ? address.sessionId === changes.session.sessionId && address.path === path && address.contentId === undefined
      : resolve(changes.root, path) === real,
  );
  return file && { file, side: address?.side ?? "after" };
}
