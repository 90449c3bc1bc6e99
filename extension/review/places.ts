// Which document shows which side of a changed file.

import { resolve } from "node:path";
import * as vscode from "vscode";
import type { ChangedFile, Hunk } from "../../shared/features/review/protocol";
import type { SessionState } from "../../shared/protocol/session";
import { realPathOf, uriInWorkspace } from "../editor/paths";

export const SCHEME = "tiller";

export type Side = "before" | "after";

interface Listing {
  session: SessionState;
  root: string;
  files: ChangedFile[];
}

export interface Address {
  sessionId: string;
  path: string;
  side: Side;
  /** For a document that shows one version for good. Null for a file that is not there. */
  contentId?: string | null;
}

/** In place, the new side is the user's own file, so they can type in it. */
export function uriOf({ session, root, files }: Listing, path: string, side: Side): vscode.Uri {
  const file = files.find((other) => other.path === path);
  if (side === "after" && !session.worktree && (!file || (file.after && !file.binary)))
    return fileAt(resolve(root, path));
  const address: Address = { sessionId: session.sessionId, path, side };
  const shown = (side === "before" && file?.oldPath) || path;
  return vscode.Uri.from({ scheme: SCHEME, path: `/${shown.replace(/^\//, "")}`, query: JSON.stringify(address) });
}

export function fileAt(path: string): vscode.Uri {
  return uriInWorkspace(path) ?? vscode.Uri.file(path);
}

export function addressOf({ scheme, query }: vscode.Uri): Address | undefined {
  return scheme === SCHEME && query ? (JSON.parse(query) as Address) : undefined;
}

export function placeOf(changes: Listing | undefined, uri: vscode.Uri): { file: ChangedFile; side: Side } | undefined {
  const address = addressOf(uri);
  const real = uri.scheme === "file" && !changes?.session.worktree && realPathOf(uri);
  const file = changes?.files.find(({ path }) =>
    address
      ? address.sessionId === changes.session.sessionId && address.path === path && address.contentId === undefined
      : resolve(changes.root, path) === real,
  );
  return file && { file, side: address?.side ?? "after" };
}

/** The line of the new side at which a hunk's change begins, from 0. */
export function lineOf({ newStart, newLines, lines }: Hunk): number {
  return Math.max(
    0,
    (newLines ? newStart - 1 : newStart) +
      Math.max(
        0,
        lines.findIndex((line) => !line.startsWith(" ")),
      ),
  );
}
