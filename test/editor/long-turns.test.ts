import assert from "node:assert/strict";
import { request as httpRequest } from "node:http";
import { openEditor } from "../support/editor/editor";
import { everything } from "../support/mcp";
import { callTool, callTools, say } from "../support/model/script";
import { png, serve } from "../support/samples";

describe("the chat in a long turn", () => {
  it("trusts a folder for its MCP server, plans, runs a background command, takes an image and compacts", async () => {
    await using editor = await openEditor({
      files: {
        ".mcp.json": JSON.stringify({ mcpServers: { every: everything } }),
        ".claude/commands/ship.md": "---\ndescription: Release it\n---\nShip $ARGUMENTS.",
      },
      env: { TILLER_PERMISSION_MODE: "plan" },
      model: [
        callTool("ExitPlanMode", { plan: "1. Start the **server**.\n2. Greet it." }),
        callTools(
          ["Bash", { command: "echo listening; sleep 600", run_in_background: true }],
          ["mcp__every__echo", { message: "hi" }],
        ),
        { refusal: { status: 429, message: "Slow down", headers: { "retry-after": "4" } } },
        say(`Shipped.${" Words.".repeat(150)}`),
        say("It was shipped, in short."),
      ],
    });
    const { page, chat, composer, button, sees, model } = editor;

    await editor.screenshot("trust");
    await button("Trust this folder").click();
    await editor.dialogButton("Trust").click();
    await button("Trust this folder").waitFor({ state: "detached" });

    await composer.evaluate(
      (field, bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "shot.png", { type: "image/png" }));
        field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
      },
      [...png(3000, 600)],
    );
    await button("Leave the image out").waitFor();
    await composer.pressSequentially("/");
    await chat.getByRole("option", { name: /^\/ship Release it/ }).waitFor();
    await editor.screenshot("slash");
    await editor.audit();
    await chat.getByRole("option", { name: /^\/ship/ }).click();
    await composer.pressSequentially("v2\n");

    await sees("Go ahead with this plan?");
    assert.match(model.lastUserText(), /An image, 1568x314.*Ship v2\.$/s);
    await chat.locator("main").getByRole("img", { name: "Pasted image" }).waitFor();
    await editor.screenshot("plan");
    await button("Accept").click();
    await button("Allow once").click();
    await sees("Use echo (every)?");
    await chat.getByRole("button", { name: /^Running echo listening/ }).click();
    await chat.locator(".background .output").getByText("listening").waitFor();
    await editor.screenshot("mcp-card");
    await button("Allow once").click();
    await sees(/Trying again in \d s\..*Slow down/);
    await editor.screenshot("retry");
    await sees(/^Shipped\./);
    await sees(/% of context/);
    await sees("83% cached");
    await button("Stop this command").click();
    await chat.getByRole("list", { name: "Background commands" }).waitFor({ state: "detached" });

    await editor.send("/compact");
    await chat.getByRole("button", { name: /^Compacted: .* tokens/ }).click();
    await sees("It was shipped, in short.");
    await page.getByRole("button", { name: "MCP Servers Section" }).click();
    await page.getByRole("treeitem", { name: "every, Connected" }).waitFor();
    await editor.screenshot("compacted");
  });

  it("follows Workspace Trust, and sends requests through the editor's proxy", async () => {
    using proxy = await serve((request, response) => {
      const { pathname } = new URL(request.url);
      request.pipe(
        httpRequest(editor.model.url + pathname, { method: "POST", headers: request.headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
        ),
      );
    });
    await using editor = await openEditor({
      files: { ".claude/settings.json": JSON.stringify({ permissions: { allow: ["Bash(echo:*)"] } }) },
      env: { ANTHROPIC_BASE_URL: "http://llm.test" },
      model: [callTool("Bash", { command: "echo one" }), callTool("Bash", { command: "echo two" }), say("Done.")],
      editorSettings: {
        "security.workspace.trust.enabled": true,
        "security.workspace.trust.startupPrompt": "never",
        "http.proxy": proxy.url,
      },
    });
    const { page, button, sees } = editor;
    await editor.send("go");
    await button("Allow once").waitFor();
    await button("Trust this folder").click();
    await page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: /^Trust/ })
      .first()
      .click();
    await button("Trust this folder").waitFor({ state: "detached" });
    await button("Allow once").press("Enter"); // The trust editor may lie over the whole window.
    await sees("Done.");
  });

  it("keeps a bounded page through thousands of rows, and confirms an input method's word in every field", async () => {
    const globs = (_, reply) =>
      callTools(...Array.from({ length: 50 }, (_, index) => ["Glob", { pattern: `*${reply}-${index}` }]));
    await using editor = await openEditor({
      model: [...Array.from({ length: 40 }, globs), callTool("Bash", { command: "make" })],
    });
    const { chat, button } = editor;
    await editor.send("look everywhere");
    await button("Allow once").waitFor({ timeout: 120_000 });
    assert.ok((await chat.locator(".step").count()) <= 400);
    await button("Show earlier messages").waitFor();

    await chat.getByLabel("Note for the model").dispatchEvent("keydown", { key: "Enter", isComposing: true });
    await editor.reload();
    await button("Allow once").waitFor();
  });
});
