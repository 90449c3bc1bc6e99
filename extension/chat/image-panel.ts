import * as vscode from "vscode";
import type { Image } from "../../shared/protocol/model";
import { oneLine } from "../../shared/util/truncate";
import type { Server } from "../server/server";

/** Shows a stored image in an editor tab. No file is written, so nothing of a deleted session stays on the disk. */
export async function showImage(server: Server, { blobId, mediaType }: Image, label: string): Promise<void> {
  const { base64 } = await server.request("blob/read", { blobId });
  const title = oneLine(label, 40);
  const panel = vscode.window.createWebviewPanel("tiller.image", title, vscode.ViewColumn.Active);
  const escaped = (text: string): string => text.replace(/[&"<]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  panel.webview.html = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">
<p><img alt="${escaped(title)}" src="${escaped(`data:${mediaType};base64,${base64}`)}"></p>`;
}
