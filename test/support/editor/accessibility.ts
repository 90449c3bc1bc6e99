// What someone meets who cannot see well, or has no mouse.

import axe from "axe-core";
import assert from "node:assert/strict";

const MAX_TAB_STOPS = 40;

/** Fails on what axe-core finds serious or critical, in each of Tiller's pages that is on show. */
export async function audit(page) {
  const findings = [];
  const shown = await page.locator('iframe.webview[src*="extensionId=tiller"]:visible').all();
  assert.ok(shown.length, "none of Tiller's pages is on show");
  for (const webview of shown) {
    const root = webview.contentFrame().frameLocator("#active-frame").locator("#root");
    const frame = await (await root.elementHandle()).ownerFrame();
    if (!(await frame.evaluate("'axe' in window"))) await frame.evaluate(axe.source);
    // A page is transparent, and axe-core would take what lies behind it for white.
    const part = (await webview.getAttribute("src")).includes("purpose=webviewView") ? "sideBar" : "editor";
    await frame.evaluate(`document.body.style.background = "var(--vscode-${part}-background)"`);
    const { violations } = await frame.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
    for (const { id, nodes } of violations.filter(({ impact }) => impact === "serious" || impact === "critical"))
      findings.push(
        ...nodes.map(
          ({ html, failureSummary }) => `${id}: ${html.slice(0, 150)} ${failureSummary.replace(/\s+/g, " ")}`,
        ),
      );
  }
  assert.ok(!findings.length, findings.join("\n"));
}

export function keysOf({ page }) {
  const { keyboard } = page;
  return {
    async command(title: string) {
      await keyboard.press("F1");
      await page.locator(".quick-input-widget input:focus").waitFor();
      await keyboard.insertText(title);
      await page.locator(".quick-input-widget .focused .label-name").getByText(title, { exact: true }).waitFor();
      await keyboard.press("Enter");
    },

    /** Goes to a control with the Tab key, and presses Enter on it. */
    async press(control, step: "Tab" | "Shift+Tab") {
      const hasFocus = () => control.evaluate((element) => element.matches(":focus"));
      for (let stops = 0; !(await hasFocus()); stops++) {
        assert.ok(stops < MAX_TAB_STOPS, `${step} does not reach ${control}`);
        await keyboard.press(step);
      }
      await keyboard.press("Enter");
    },
  };
}
