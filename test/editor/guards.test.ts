import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { openEditor } from "../support/editor/editor";
import { serveWithOAuth } from "../support/mcp";
import { callTool, say } from "../support/model/script";
import { serve } from "../support/samples";

describe("the guards, in the editor", () => {
  it("signs in to a server, sandboxes, runs hooks, asks to fetch, and reports a spend cap and a full disk", async () => {
    // code-server would send a page on 127.0.0.1 through its own port proxy.
    using vault = await serveWithOAuth({ signInHost: "login.localhost" });
    using site = await serve((_, response) => response.end("Opening hours"));
    const settings = {
      sandbox: true,
      mcpServers: { vault: { url: `${vault.url}/mcp` } },
      hooks: { turnEnd: [{ command: "echo untidy; exit 1" }] },
    };
    await using editor = await openEditor({
      settings,
      editorSettings: { "workbench.trustedDomains.promptInTrustedWorkspace": false },
      model: [
        callTool("Bash", { command: "echo in > in.txt; echo out > ../out.txt" }),
        callTool("WebFetch", { url: site.url }),
        say("Open all day."),
        () => (fillDisk(), say("Closed.")),
      ],
    });
    const { page, button, sees } = editor;
    const saveSettings = (more) =>
      editor.writeFile(`${editor.home}/settings.json`, JSON.stringify({ ...settings, ...more }));

    await editor.send("when is it open?");
    await sees("Fetch this page?");
    assert.deepEqual([editor.exists("in.txt"), editor.exists("../out.txt")], [true, false]);
    await editor.screenshot("fetch");
    await button("Allow once").click();
    await sees(/The hook .* failed\.\s+untidy/);

    saveSettings({ spendCaps: { session: { tokens: 1 } } });
    await editor.send("and on Sundays?");
    await sees(/cap of 1 tokens is reached/);
    await button("Open settings").waitFor();
    await editor.screenshot("spend-cap");

    saveSettings({});
    const { pid } = JSON.parse((await editor.cli("daemon", "start")).stdout);
    const limit = (bytes) => execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
    const fillDisk = () => limit(1);
    await button("Retry").click();
    await page.locator(".notification-toast", { hasText: /Is the disk full/ }).waitFor();
    limit("unlimited");
    await sees(/Tiller cannot save the session/);

    await page.getByRole("button", { name: "MCP Servers Section" }).click();
    await page.getByRole("treeitem", { name: "vault, Needs you to sign in" }).hover();
    await page.getByRole("button", { name: "Sign In to MCP Server" }).click();
    await page.getByRole("treeitem", { name: "vault, Connected" }).waitFor();
  });
});
