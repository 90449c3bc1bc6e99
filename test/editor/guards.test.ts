import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { openEditor } from "../support/editor/editor";
import { chromium } from "../support/editor/install";
import { serveWithOAuth } from "../support/mcp";
import { callTool, callTools, say } from "../support/model/script";
import { serve } from "../support/samples";
import { bash } from "../support/work";

describe("the guards, in the editor", () => {
  let vault;
  let settings;
  const editor = shareEditor(async () => {
    // code-server would send a page on 127.0.0.1 through its own port proxy.
    vault = await serveWithOAuth({ signInHost: "login.localhost" });
    settings = {
      sandbox: true,
      browser: { path: chromium() },
      mcpServers: { vault: { url: `${vault.url}/mcp` } },
      hooks: { turnEnd: [{ command: "echo untidy; exit 1" }] },
    };
    return openEditor({ settings, editorSettings: { "workbench.trustedDomains.promptInTrustedWorkspace": false } });
  });
  after(() => vault?.[Symbol.dispose]());

  const saveSettings = (saved) => editor.writeFile(`${editor.home}/settings.json`, JSON.stringify(saved));

  it("sandboxes a command, asks before a fetch, and reports a hook that fails", async () => {
    const { button, sees, model } = editor;
    using site = await serve((_, response) => response.end("Opening hours"));
    model.follow([
      callTool("Bash", { command: "echo in > in.txt; echo out > ../out.txt" }),
      callTool("WebFetch", { url: site.url }),
      say("Open all day."),
    ]);
    await editor.send("when is it open?");
    await sees("Fetch this page?");
    assert.deepEqual([editor.exists("in.txt"), editor.exists("../out.txt")], [true, false]);
    await editor.screenshot("fetch");
    await button("Allow once").click();
    await sees(/The hook .* failed\.\s+untidy/);
  });

  it("asks before a search and before the browser opens a host, and shows a screenshot", async () => {
    const { page, chat, button, sees, model } = editor;
    const html = `<body style="font: 48px sans-serif; margin: 60px; background: #fdf6e3"><h1>Opening hours</h1>9 to 5`;
    using site = await serve((_, response) => response.setHeader("content-type", "text/html").end(html));
    model.follow([
      callTool("WebSearch", { query: "opening hours" }),
      callTool("Browser", { action: "open", url: site.url }),
      callTool("Browser", { action: "screenshot" }),
      say("The page says 9 to 5."),
    ]);
    await editor.send("how does the page look?");
    await sees("Search the web for this?");
    await button("Deny").click();
    await sees(/Connect to localhost:\d+\?/);
    await editor.screenshot("browser-host");
    await button("Allow once").click();
    await sees("The page says 9 to 5.");
    const picture = chat.getByRole("img", { name: "screenshot" });
    assert.equal(await picture.evaluate((image) => image.decode().then(() => image.naturalWidth)), 1280);
    await editor.audit();
    await picture.click();
    const tab = page.getByRole("tab", { name: /^screenshot/ });
    await tab.waitFor();
    await editor.screenshot("browser");
    await tab.click({ button: "middle" });
    await tab.waitFor({ state: "detached" });
  });

  it("reports a spend cap", async () => {
    const { button, sees } = editor;
    saveSettings({ ...settings, spendCaps: { session: { tokens: 1 } } });
    await editor.send("and on Sundays?");
    await sees(/cap of 1 tokens is reached/);
    await button("Open settings").waitFor();
    await editor.screenshot("spend-cap");
  });

  it("reports a full disk", async () => {
    const { page, button, sees, model } = editor;
    saveSettings(settings);
    const { pid } = JSON.parse((await editor.cli("daemon", "start")).stdout);
    const limit = (bytes) => execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
    const fillDisk = () => limit(1);
    model.follow([() => (fillDisk(), say("Closed."))]);
    await button("Retry").click();
    await page.locator(".notification-toast", { hasText: /Is the disk full/ }).waitFor();
    limit("unlimited");
    await sees(/Tiller cannot save the session/);
  });

  it("signs in to an MCP server", async () => {
    const { page } = editor;
    await editor.showSidebar("dashboard");
    await page.getByRole("treeitem", { name: "vault, Needs you to sign in" }).hover();
    await page.getByRole("button", { name: "Sign In to MCP Server" }).click();
    await page.getByRole("treeitem", { name: "vault, Connected" }).waitFor();
    await editor.showSidebar("chat");
  });

  describe("with no sandbox, and a model that costs a lot", () => {
    before(async () => {
      const price = { input: 0, output: 200_000 };
      saveSettings({ autoTitle: false, providers: { anthropic: { models: { "claude-sonnet-5-5": { price } } } } });
      editor.writeFile("a.txt", "a");
      await editor.newChat();
    });

    it("shows a reply's calls as one card, where a note denies a call and those after it", async () => {
      const { chat, button, sees, model } = editor;
      model.follow([callTools(...["p", "q", "r", "s"].map((name) => bash(`touch ${name}`))), say("Only two.")]);
      await editor.send("make four");
      await chat.getByLabel("Note for the model").fill("two will do");
      await editor.audit();
      await chat.getByLabel("Deny this call and the later ones").last().click();
      await sees("Allow these 2 calls?");
      await button("Allow all").click();
      await sees("Only two.");
      assert.deepEqual(
        ["p", "q", "r", "s"].filter((name) => editor.exists(name)),
        ["p", "q"],
      );
      assert.match(model.lastText(), /two will do/);
    });

    it("takes a double click for one answer", async () => {
      const { chat, button, model } = editor;
      model.follow([callTools(bash("touch first")), callTools(bash("sleep 600; rm a.txt"))]);
      await editor.send("tidy up");
      await button("Allow once").click();
      // As soon as the second card is there, a click lands on its button.
      await chat.locator(".card", { hasText: "sleep 600" }).waitFor();
      await button("Allow once").click({ force: true });
      await button("Allow once").click();
      await chat.locator(".card").waitFor({ state: "detached" });
    });

    it("stops a command that a message has moved to the background", async () => {
      const { chat, button, sees, model } = editor;
      model.follow([say("I won't.")]);
      await editor.send("no wait, don't!");
      await sees("I won't.");
      await chat.getByPlaceholder(/^Ask Tiller/).waitFor();
      await editor.screenshot("moved-command");
      await button("Stop").click();
      await sees("Stopped.");
      assert.equal(await chat.getByRole("list", { name: "Background commands" }).count(), 0);
      await button("Stop").waitFor({ state: "detached" });
    });

    it("goes on in one click after a pause at the budget, from the chat and from Needs You", async () => {
      const { chat, button, sees, model } = editor;
      const { needs, press } = partsOf(editor);
      let searches = 0;
      model.follow(() => callTool("Grep", { pattern: `p${searches++}` }));
      await editor.send("/goal Find it --check false");
      await sees(/paused at its budget of \$10/);
      await editor.screenshot("spend-pause");
      await editor.audit();
      await button("Resume").click();
      await chat
        .getByText(/paused at its budget/)
        .nth(1)
        .waitFor();
      await needs.toggle();
      await needs.row("", "Over budget").hover();
      await editor.screenshot("spend-need");
      await press(needs.row("", "Over budget"), "Resume");
      await chat
        .getByText(/paused at its budget/)
        .nth(2)
        .waitFor();
      assert.equal(searches, 3);
    });
  });
});
