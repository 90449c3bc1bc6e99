import assert from "node:assert/strict";
import { shareEditor } from "../support/editor/share";
import { everything } from "../support/mcp";
import { callTool, callTools, say } from "../support/model/script";
import { png } from "../support/samples";

describe("the chat in a long turn", () => {
  const editor = shareEditor({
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

  it("trusts a folder for its MCP server", async () => {
    const { button } = editor;
    await editor.screenshot("trust");
    await button("Trust this folder").click();
    await editor.dialogButton("Trust").click();
    await button("Trust this folder").waitFor({ state: "detached" });
  });

  it("sends a pasted image with a slash command", async () => {
    const { chat, composer, button, sees, model } = editor;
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
    await chat.locator("main").getByRole("img", { name: "shot.png" }).waitFor();
  });

  it("has its plan accepted, and shows a background command while an MCP tool waits", async () => {
    const { chat, button, sees } = editor;
    await editor.screenshot("plan");
    await button("Accept").click();
    await chat.getByRole("group", { name: "Run this command?" }).getByLabel("Allow this call").click();
    await sees("Use echo (every)?");
    await chat.getByRole("button", { name: /^Running echo listening/ }).click();
    await chat.locator(".background .output").getByText("listening").waitFor();
    await editor.screenshot("mcp-card");
  });

  it("counts down to a retry, and then shows the usage", async () => {
    const { button, sees } = editor;
    await button("Allow once").click();
    await sees(/Trying again in \d s\..*Slow down/);
    await editor.screenshot("retry");
    await sees(/^Shipped\./);
    await sees(/% of context/);
    await sees("83% cached");
  });

  it("stops the background command", async () => {
    const { chat, button } = editor;
    await button("Stop this command").click();
    await chat.getByRole("list", { name: "Background commands" }).waitFor({ state: "detached" });
  });

  it("compacts the conversation", async () => {
    const { chat, sees } = editor;
    await editor.send("/compact");
    await chat.getByRole("button", { name: /^Compacted: .* tokens/ }).click();
    await sees("It was shipped, in short.");
  });

  it("lists the MCP server as connected", async () => {
    const { page } = editor;
    await editor.showSidebar("dashboard");
    await page.getByRole("treeitem", { name: "every, Connected" }).waitFor();
    await editor.showSidebar("chat");
    await editor.screenshot("compacted");
  });

  it("shows a progress bar as one line, and lets the user type a password in a terminal", async () => {
    const { chat, page, button, sees, model } = editor;
    const build = String.raw`cd .claude; for i in $(seq 50); do printf '\r%d of 50' $i; done; until [ -e ../go ]; do sleep 0.05; done`;
    const login = `read -sp 'Password: ' word; echo; echo "got \${#word} letters"`;
    model.follow([
      callTool("Bash", { command: build }),
      callTool("Bash", { command: login, tty: true }),
      say("Over to you."),
      say("Logged in."),
    ]);
    await editor.newChat();
    await chat.getByLabel("Mode", { exact: true }).selectOption("default");
    await editor.send("build it and log in");
    await button("Allow once").click();
    await chat.locator(".output").getByText("50 of 50", { exact: true }).waitFor();
    await button("Open in a terminal").click();
    await page.getByText("Tiller: cd .claude").first().waitFor();
    await editor.screenshot("command-terminal");
    editor.writeFile("go", "");

    await sees("In the folder .claude");
    await editor.screenshot("command-folder");
    await button("Allow once").click();
    await sees("Over to you.");
    await button("Type the password").waitFor();
    await editor.screenshot("password-wanted");
    await editor.audit();
    await button("Type the password").click();
    await page.locator("textarea[aria-label*='Tiller: read']:focus").waitFor({ state: "attached" });
    await page.keyboard.type("open-sesame\n");
    await sees("Logged in.");
    await editor.screenshot("password-typed");
    assert.match(model.lastUserText(), /got 11 letters/);
    assert.ok(!JSON.stringify(model.requests).includes("sesame"));
    await editor.command("Terminal: Kill All Terminals");
  });

  it("keeps a bounded page through thousands of rows", async () => {
    const { chat, button, model } = editor;
    // Reading starts no process, so it is the quickest way to make a row.
    editor.writeFile("rows.txt", "row\n".repeat(2000));
    const read = (offset) => ["Read", { file_path: "rows.txt", offset, limit: 1 }];
    const reads = (_, reply) => callTools(...Array.from({ length: 50 }, (_, index) => read(50 * reply + index + 1)));
    model.follow([...Array.from({ length: 40 }, reads), callTool("Bash", { command: "make" })]);
    await editor.newChat();
    await chat.getByLabel("Mode", { exact: true }).selectOption("default");
    await editor.send("look everywhere");
    // A search by role would go through the whole growing page again and again.
    await chat.locator(".card").waitFor({ timeout: 240_000 });
    await button("Allow once").waitFor();
    assert.ok((await chat.locator(".step").count()) <= 400);
    await button("Show earlier messages").waitFor();
  });

  it("does not take the Enter that confirms an input method's word for an answer", async () => {
    const { chat, button } = editor;
    await chat.getByLabel("Note for the model").dispatchEvent("keydown", { key: "Enter", isComposing: true });
    await editor.reload();
    await button("Allow once").waitFor();
  });
});
