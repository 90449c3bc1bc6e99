// Turns what the user picks, drops or takes back into attachments.

import * as vscode from "vscode";
import type { Message } from "../../shared/protocol/turn";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { isOnDisk, pathOf } from "../editor/paths";
import { t } from "../l10n";
import type { Server } from "../server/server";

export async function pickAttachments(): Promise<Attachment[]> {
  const uris = await vscode.window.showOpenDialog({
    title: t("Attach files"),
    openLabel: t("Attach"),
    canSelectMany: true,
  });
  return attachmentsOf(uris ?? []);
}

/** The window names a remote file by its host, while the extension runs on that host. */
export function attachDropped(uris: string[]): Promise<Attachment[]> {
  const parsed = uris.map((uri) => vscode.Uri.parse(uri, true).with({ fragment: "" }));
  return attachmentsOf(
    parsed.map((uri) => (uri.scheme === "vscode-remote" ? uri.with({ scheme: "file", authority: "" }) : uri)),
  );
}

/** The explorer's menu passes all that is selected, a tab's passes its own file, and the palette passes nothing. */
export function urisOfMenu(clicked: vscode.Uri | undefined, selected: unknown): vscode.Uri[] {
  if (Array.isArray(selected) && selected.length) return selected as vscode.Uri[];
  const uri = clicked ?? vscode.window.activeTextEditor?.document.uri;
  if (!uri) throw new Error(t("Open a file first."));
  return [uri];
}

/** The server reads a file on disk. It cannot see any other document, such as an untitled one, so that goes as text. */
export function attachmentsOf(uris: vscode.Uri[]): Promise<Attachment[]> {
  return Promise.all(
    uris.map(async (uri) => {
      if (!isOnDisk(uri)) return { path: uri.path, text: (await vscode.workspace.openTextDocument(uri)).getText() };
      const isFolder = (await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory;
      return { path: pathOf(uri) + (isFolder ? "/" : "") };
    }),
  );
}

/** What a mention has attached is left out, because the message's text attaches it again. */
export function attachAgain(server: Server, { attachments }: Message): Promise<Attachment[]> {
  const own = attachments.filter(({ mention }) => !mention);
  return Promise.all(
    own.map(async ({ path, lines, text, image, file, comment, isRefused }) => {
      if (image) return { path, image: (await server.request("blob/read", { blobId: image.blobId })).base64 };
      if (comment) return { path, text: `${text}\n\n${comment}` };
      const [startLine, endLine] = lines?.split("-").map(Number) ?? [];
      if (startLine) return { path, selection: { startLine, endLine: endLine ?? startLine, text } };
      return file || isRefused || path.endsWith("/") ? { path } : { path, text };
    }),
  );
}
