// The sides of the changed files as read-only documents, and the editors that show them.

import { posix, resolve } from "node:path";
import * as vscode from "vscode";
import type { ChangedFile } from "../../shared/features/review/protocol";
import { isKind } from "../../shared/protocol/errors";
import type { Server } from "../server/server";
import { t } from "../l10n";
import type { Changes } from "./changes";
import type { ChangeSet } from "./session-changes";
import { diffQueryOf, fileAt, changedFileAt, SCHEME, uriOf } from "./diff-uris";

/** The multi-file diff loads every file that it is given, so later files are added as earlier ones are reviewed. */
const MAX_FILES_SHOWN = 50;
/** The title of the multi-file diff starts with this, which is how its tab is found again. */
const MULTI_DIFF_PREFIX = "Tiller: ";

export function serveDiffDocuments(server: Server, changes: Changes): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  /** The content that each open document shows. */
  const shown = new Map<string, string | null | undefined>();

  function contentIdOf(uri: vscode.Uri): string | null | undefined {
    const match = changedFileAt(changes.latest, uri);
    return match ? match.file[match.side] : diffQueryOf(uri)?.contentId;
  }

  async function textOf(uri: vscode.Uri): Promise<string> {
    const address = diffQueryOf(uri);
    const contentId = contentIdOf(uri);
    const { latest } = changes;
    shown.set(uri.toString(), contentId);
    if (!address || contentId === null) return "";
    if (contentId)
      return (await server.request("diff/read", { sessionId: address.sessionId, path: address.path, contentId })).text;
    // The file has no changes left to review, so both sides are the same.
    if (!latest || latest.session.worktree) return "";
    return vscode.workspace.openTextDocument(fileAt(resolve(latest.root, address.path))).then(
      (document) => document.getText(),
      () => "",
    );
  }

  return vscode.Disposable.from(
    changed,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      provideTextDocumentContent: (uri) =>
        textOf(uri).catch((error: unknown) => {
          if (!isKind(error, "notFound") || diffQueryOf(uri)?.contentId) throw error;
          return changes.read().then(() => textOf(uri));
        }),
    }),
    changes.onDidChange(() => {
      for (const { uri } of vscode.workspace.textDocuments)
        if (diffQueryOf(uri) && shown.get(uri.toString()) !== contentIdOf(uri)) changed.fire(uri);
    }),
  );
}

export async function showFile(changes: ChangeSet, { path }: ChangedFile, line?: number): Promise<void> {
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  const sides = [uriOf(changes, path, "before"), uriOf(changes, path, "after")];
  await vscode.commands.executeCommand("vscode.diff", ...sides, t("{0} (Tiller's changes)", posix.basename(path)), {
    selection,
  });
}

export async function showAll(changes: ChangeSet): Promise<void> {
  const [first, second] = changes.files;
  await vscode.window.tabGroups.close(tabs().filter(({ label }) => label.startsWith(MULTI_DIFF_PREFIX)));
  if (!first) return;
  if (!second) return showFile(changes, first);
  const resources = changes.files.slice(0, MAX_FILES_SHOWN).map(({ path, before, after }) => {
    const old = uriOf(changes, path, "before");
    const fresh = uriOf(changes, path, "after");
    return [fresh, before ? old : undefined, after ? fresh : undefined];
  });
  const left = changes.files.length - resources.length;
  const more = left ? ` · ${t("{0} more to come", left)}` : "";
  await vscode.commands.executeCommand("vscode.changes", MULTI_DIFF_PREFIX + changes.session.title + more, resources);
}

/** Closes the diffs of reviewed files. The multi-file diff cannot drop a file from its list, so it is reopened. */
export async function closeReviewedDiffs(before: ChangeSet, now: ChangeSet): Promise<void> {
  if (now.files.length === before.files.length) return;
  const isDone = ({ input, isDirty }: vscode.Tab): boolean =>
    input instanceof vscode.TabInputTextDiff &&
    input.original.scheme === SCHEME &&
    !changedFileAt(now, input.original) &&
    !isDirty;
  const isShowingAll = vscode.window.tabGroups.activeTabGroup.activeTab?.label.startsWith(MULTI_DIFF_PREFIX);
  await vscode.window.tabGroups.close(tabs().filter(isDone));
  if (isShowingAll) await showAll(now);
}

function tabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}
