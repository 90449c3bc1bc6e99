import * as vscode from "vscode";

/** Returns the address at which the user's browser reaches a loopback address. In a remote window, it forwards the port. */
export async function forwardToBrowser(loopbackUrl: string): Promise<string> {
  const { origin, pathname } = new URL(loopbackUrl);
  // Only the origin is passed, because an editor in a browser may drop the path.
  const external = await vscode.env.asExternalUri(vscode.Uri.parse(origin));
  return external.with({ path: external.path.replace(/\/$/, "") + pathname }).toString(true);
}

export async function openInBrowser(url: string): Promise<boolean> {
  // A Uri would encode the query a second time, and the editor takes a string too.
  return vscode.env.openExternal(url as unknown as vscode.Uri);
}
