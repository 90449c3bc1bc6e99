// The two sides of a diff, as read-only documents. An address names its content, so an open diff never shifts.

import * as vscode from "vscode";
import type { ChangedFile } from "../../shared/protocol/diff";
import type { Server } from "../server/server";

const SCHEME = "tiller";

export function sidesOf(sessionId: string, { path, before, after }: ChangedFile): [vscode.Uri, vscode.Uri] {
  const uriOf = (contentId: string | null): vscode.Uri =>
    vscode.Uri.from({ scheme: SCHEME, path: `/${path}`, query: JSON.stringify({ sessionId, contentId }) });
  return [uriOf(before), uriOf(after)];
}

export function serveDiffDocuments(server: Server): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent({ path, query }) {
      const { sessionId, contentId } = JSON.parse(query) as { sessionId: string; contentId: string | null };
      if (!contentId) return "";
      return (await server.request("diff/read", { sessionId, contentId, path: path.slice(1) })).text;
    },
  });
}
