import * as vscode from "vscode";

/** The chat and the reader are one bundle. */
export function loadPage(webview: vscode.Webview, root: vscode.Uri, name: "chat" | "reader"): void {
  const assets = vscode.Uri.joinPath(root, "dist", "chat");
  webview.options = { enableScripts: true, localResourceRoots: [assets] };
  webview.html = pageOf(webview, assets, name);
}

/** The policy names no host but the editor, so nothing that a model writes can load or call anything. */
export function pageOf(webview: vscode.Webview, assets: vscode.Uri, page = ""): string {
  const asset = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const nonce = crypto.randomUUID();
  const own = webview.cspSource;
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${own}; font-src ${own}; img-src data:; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="${vscode.env.language}">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Tiller</title>
    <link rel="stylesheet" href="${asset("main.css")}">
  </head>
  <body>
    <div id="root" data-page="${page}"></div>
    <script nonce="${nonce}" src="${asset("main.js")}"></script>
  </body>
</html>`;
}
