// The extension's side of a webview: it loads the page and answers its requests.

import * as vscode from "vscode";
import { messageOf } from "../../shared/protocol/errors";
import type { WebviewResponse, WebviewRequest } from "./messages";
import { messageTranslations } from "../l10n";

const BUNDLES = { chat: "chat", reader: "chat", board: "chat", studio: "studio", source: "studio" };

/**
 * The content security policy allows only the editor's own resources, so text from a model cannot load or call
 * anything.
 */
export function loadPage(webview: vscode.Webview, root: vscode.Uri, page: keyof typeof BUNDLES): void {
  const assets = vscode.Uri.joinPath(root, "dist", BUNDLES[page]);
  const asset = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const nonce = crypto.randomUUID();
  const own = webview.cspSource;
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${own}; font-src ${own}; img-src data:; base-uri 'none'; form-action 'none'`;
  const { bundle } = vscode.l10n;
  // An untranslated page is marked as English, or a screen reader would pronounce it as the editor's language.
  const language = bundle ? vscode.env.language : "en";
  const asAttribute = (table: object): string =>
    JSON.stringify(table).replaceAll("&", "&amp;").replaceAll("'", "&#39;");
  webview.options = { enableScripts: true, localResourceRoots: [assets] };
  webview.html = `<!doctype html>
<html lang="${language}">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Tiller</title>
    <link rel="stylesheet" href="${asset("main.css")}">
  </head>
  <body data-translations='${asAttribute(bundle ?? {})}' data-messages='${asAttribute(messageTranslations)}'>
    <div id="root" data-page="${page}"></div>
    <script nonce="${nonce}" src="${asset("main.js")}"></script>
  </body>
</html>`;
}

export async function handleRequest<Actions>(
  { id, action, args }: WebviewRequest<Actions>,
  actions: Actions,
): Promise<WebviewResponse> {
  try {
    return { type: "answer", id, result: await (actions[action] as (...args: unknown[]) => Promise<unknown>)(...args) };
  } catch (error) {
    return { type: "answer", id, error: messageOf(error) };
  }
}
