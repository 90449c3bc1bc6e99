/** With the page open, Tiller has two webviews. */
export function framesOf({ page }) {
  const frame = (which: string) =>
    page.frameLocator(`iframe.webview[src*="extensionId=tiller"]${which}`).frameLocator("#active-frame");
  const studio = frame(':not([src*="purpose=webviewView"])');
  return {
    studio,
    chat: frame('[src*="purpose=webviewView"]'),
    button: (name: string | RegExp) => studio.getByRole("button", { name, exact: true }),
    node: (id: string) => studio.getByLabel(`Node ${id}`, { exact: true }),
  };
}
