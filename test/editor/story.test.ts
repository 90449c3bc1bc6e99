import assert from "node:assert/strict";
import { keysOf } from "../support/editor/accessibility";
import { shareEditor } from "../support/editor/share";
import { passConnectionTest } from "../support/model/connection-test";
import { gate } from "../support/model/script";
import { API_KEY } from "../support/model/server";
import { FIX_THE_TEST, FIXED_CART, SHOP } from "../support/shop";

describe("the main job, in the editor", () => {
  const { until, open } = gate();
  const [first, ...rest] = FIX_THE_TEST;
  const editor = shareEditor({
    files: SHOP,
    git: true,
    env: { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined },
    model: [passConnectionTest, passConnectionTest, { ...first, until }, ...rest],
    editorSettings: { "tiller.autoWorktree": true },
  });
  const composerHasFocus = () => editor.composer.and(editor.chat.locator(":focus")).waitFor();

  it("refuses a wrong key, and takes the right one", async () => {
    const { chat, button, sees } = editor;
    await editor.screenshot("set-up");
    await editor.audit();
    await chat.getByLabel("API key").fill("sk-wrong");
    await button("Test and save").click();
    await sees(/anthropic refused the API key/);
    await chat.getByLabel("API key").fill(API_KEY);
    await button("Test and save").click();
    await sees("What shall we work on?");
    await editor.screenshot("welcome");
  });

  it("ticks the walkthrough's first step", async () => {
    const { page, button } = editor;
    await button("Get started").click();
    await page.locator(".getting-started-step", { hasText: "Choose a model" }).locator(".complete").waitFor();
    assert.deepEqual(await page.locator(".tabs-container .tab").allInnerTexts(), ["Welcome"]);
    await editor.screenshot("walkthrough");
    await editor.command("View: Close All Editors");
  });

  it("starts the task by keyboard, and keeps the reply through a reload", async () => {
    const { page, sees } = editor;
    await page.keyboard.press("Alt+J");
    await composerHasFocus();
    await page.keyboard.type("fix the failing test\n");
    await sees("I'll start with the test and the code it covers.");

    await editor.reload();
    await sees("I'll start with the test and the code it covers.");
    open();
  });

  it("allows the edit by keyboard", async () => {
    const { chat, button } = editor;
    const keys = keysOf(editor);
    const edit = chat.getByRole("group", { name: /Edit src\/cart\.js\?/ });
    await edit.getByText("item.price * item.quantity").waitFor();
    assert.equal(await edit.getByLabel("Pattern to allow for Edit").inputValue(), "src/**");
    await editor.screenshot("edit-card");
    await editor.audit();
    await keys.command("Tiller: Open Chat");
    await composerHasFocus();
    await keys.press(button("Allow once"), "Shift+Tab");
    await composerHasFocus();
  });

  it("looks at the plan and the diff by keyboard, and then allows the tests", async () => {
    const { page, chat, button, sees } = editor;
    const keys = keysOf(editor);
    await chat.getByRole("group", { name: "Run this command?" }).getByText("npm test", { exact: true }).waitFor();
    await keys.press(chat.locator("summary", { hasText: "2 of 3 done" }), "Shift+Tab");
    await editor.screenshot("command-card");
    await page.keyboard.press("Enter");
    await keys.press(button("Review"), "Tab");
    // The diff takes the focus as it opens, and is open once its hunk has buttons.
    await editor.lens("Apply File").waitFor();
    await page.locator(".monaco-diff-editor:focus-within").waitFor();
    await editor.screenshot("readme");
    await keys.command("Tiller: Open Chat");
    await composerHasFocus();
    await keys.press(button("Allow once"), "Shift+Tab");
    await sees("The test passes now.");
    await sees(/6\.3K tokens · ≈\$0\.\d+/);

    // With no card open, Shift+Tab passes through the message box only after Tab has left it.
    await page.keyboard.press("Tab");
    await keys.press(chat.getByRole("button", { name: /^Run npm test/ }), "Shift+Tab");
    await sees(/pass 1/);
  });

  it("reviews the fix in the worktree, and applies it", async () => {
    const { page, sees } = editor;
    const keys = keysOf(editor);
    await sees("1 file");
    await page.keyboard.press("Shift+Alt+G");
    await page.locator(".monaco-diff-editor .modified .view-line", { hasText: "item.quantity" }).waitFor();
    await editor.screenshot("review");
    assert.equal(editor.readFile("src/cart.js"), SHOP["src/cart.js"]);

    await page.keyboard.press("Shift+Alt+Y");
    await editor.dialogButton("Apply").waitFor();
    await editor.screenshot("apply");
    await keys.press(editor.dialogButton("Apply"), "Tab");
    await sees("Applied changes to src/cart.js.");
    assert.equal(editor.readFile("src/cart.js"), FIXED_CART);
  });
});
