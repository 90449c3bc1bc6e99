// The sides of the changed files as read-only documents, and the diff editor for one file.

import { posix, resolve } from "node:path";
import * as vscode from "vscode";
import { isKind } from "../../shared/protocol/errors";
import { t } from "../l10n";
import type { Server } from "../server/server";
import type { Changes } from "./changes";
import { isCommentBeingWritten } from "./comment-boxes";
import { changedFileAt, diffQueryOf, fileAt, SCHEME, uriOf, type DiffQuery, type Listing } from "./diff-uris";
import type { ChangeSet } from "./session-changes";

export function serveDiffDocuments(server: Server, changes: Changes): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  /** The content that each open document shows. */
  const shown = new Map<string, string | null | undefined>();
  const loading = new Map<string, Promise<Listing>>();

  /** After a reload the editor asks for all of a diff's documents at once, and before any chat has loaded. */
  function load(sessionId: string): Promise<Listing> {
    const listing =
      loading.get(sessionId) ??
      Promise.all([server.request("session/get", { sessionId }), server.request("diff/get", { sessionId })])
        .then(([{ state }, diff]) => ({ ...diff, session: state }))
        .finally(() => loading.delete(sessionId));
    loading.set(sessionId, listing);
    return listing;
  }

  function contentIdIn(listing: Listing, uri: vscode.Uri): string | null | undefined {
    const match = changedFileAt(listing, uri);
    return match?.file[match.side];
  }

  async function read({ sessionId, path }: DiffQuery, contentId: string | null): Promise<string> {
    return contentId ? (await server.request("diff/read", { sessionId, path, contentId })).text : "";
  }

  async function textIn(listing: Listing, uri: vscode.Uri, query: DiffQuery): Promise<string> {
    const contentId = contentIdIn(listing, uri);
    shown.set(uri.toString(), contentId);
    if (contentId !== undefined) return read(query, contentId);
    // The file has no changes left to review, so both sides are the same.
    return vscode.workspace.openTextDocument(fileAt(resolve(listing.root, query.path))).then(
      (document) => document.getText(),
      () => "",
    );
  }

  async function provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const query = diffQueryOf(uri);
    if (!query) return "";
    if (query.contentId !== undefined) return read(query, query.contentId);
    const latest = changes.latestOf(query.sessionId);
    try {
      if (latest && !latest.problem) return await textIn(latest, uri, query);
    } catch (error) {
      // The file has changed again since it was listed.
      if (!isKind(error, "notFound")) throw error;
    }
    return textIn(await load(query.sessionId), uri, query);
  }

  return vscode.Disposable.from(
    changed,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      provideTextDocumentContent,
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => shown.delete(uri.toString())),
    // The documents of a chat that has been left stay as they are, so that its diff can still be read.
    changes.onDidChange(() => {
      for (const { uri } of vscode.workspace.textDocuments) {
        const query = diffQueryOf(uri);
        const latest = query && query.contentId === undefined && changes.latestOf(query.sessionId);
        if (latest && !latest.problem && shown.get(uri.toString()) !== contentIdIn(latest, uri)) changed.fire(uri);
      }
    }),
  );
}

export async function showFile(changes: ChangeSet, path: string, line?: number): Promise<void> {
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  const sides = [uriOf(changes, path, "before"), uriOf(changes, path, "after")];
  await vscode.commands.executeCommand("vscode.diff", ...sides, t("{0} (Tiller's changes)", posix.basename(path)), {
    selection,
  });
}

/** Closes this session's diffs of single files, except for those of `paths` and those with unsaved edits. */
export async function closeFileDiffs(sessionId: string, paths: string[] = []): Promise<void> {
  if (isCommentBeingWritten()) return;
  const isDone = ({ input, isDirty }: vscode.Tab): boolean => {
    const query = input instanceof vscode.TabInputTextDiff ? diffQueryOf(input.original) : undefined;
    return query?.sessionId === sessionId && !paths.includes(query.path) && !isDirty;
  };
  const done = allTabs().filter(isDone);
  if (done.length) await vscode.window.tabGroups.close(done, true);
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}
