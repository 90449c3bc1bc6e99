import assert from "node:assert/strict";
import { shareEditor } from "../support/editor/share";
import { callTools, say, withSummaries } from "../support/model/script";
import { bash, edit, editLine, lines } from "../support/work";

describe("a session that works in place, in the editor", () => {
  const editor = shareEditor({
    files: { "a.txt": lines(), "../second/b.txt": "" },
    env: { TILLER_PERMISSION_MODE: "bypassPermissions" },
    model: withSummaries(say("Made a sparrow."), [
      callTools(editLine("a.txt", 2, "one"), editLine("a.txt", 6, "two"), edit("a.txt", "line 10.\n", "")),
      say("Edited."),
      callTools(bash("echo x > sparrow.txt")),
      say("A sparrow."),
      say("An owl."),
      say("一只乌鸦。"),
    ]),
  });
  const sessions = () =>
    editor.page.getByRole("tree", { name: "Sessions" }).getByRole("treeitem", { name: /^edit it/ });

  async function press(row, name, triesLeft = 8) {
    await editor.page.mouse.move(0, 0); // A tooltip may lie over the row.
    await row.hover();
    try {
      await row.getByRole("button", { name }).click({ timeout: 5000 });
    } catch (error) {
      // A row that moves from under the pointer hides its buttons.
      if (error.name !== "TimeoutError" || !triesLeft) throw error;
      await press(row, name, triesLeft - 1);
    }
  }

  it("has its hunks kept and undone in the file", async () => {
    const { sees, lens, line } = editor;
    await editor.openFile("a.txt");
    await editor.send("edit it");
    await sees("Edited.");
    await lens("Keep").nth(2).waitFor();
    await editor.screenshot("inline");
    await lens("Undo").nth(1).click();
    await line("line 6.").waitFor();
    await lens("Keep").nth(2).waitFor({ state: "detached" });
    await lens("Keep").first().click();
    await lens("Keep").nth(1).waitFor({ state: "detached" });
  });

  it("is rewound after a preview, and gives the message back to send again", async () => {
    const { page, chat, button, sees } = editor;
    await editor.send("a bird");
    await sees("A sparrow.");
    await button("Rewind to before this").last().click();
    await page
      .getByRole("dialog")
      .getByText(/Changed by its commands:\s*sparrow\.txt will be deleted/)
      .waitFor();
    await editor.screenshot("rewind");
    await editor.dialogButton("Show Diff").click();
    await page.locator(".multiDiffEditor").getByText("sparrow.txt").first().waitFor();
    await page.getByRole("button", { name: "Restore…" }).click();
    await editor.dialogButton("Restore Both").click();
    await sees("Restored the conversation and sparrow.txt.");
    await chat.locator("main").getByText("A sparrow.").waitFor({ state: "detached" });
    assert.deepEqual(
      [editor.exists("sparrow.txt"), editor.readFile("a.txt")],
      [false, lines({ 2: "one" }).replace("line 10.\n", "")],
    );
    await chat.locator(".dock textarea", { hasText: "a bird" }).waitFor();
    await editor.composer.press("Enter");
    await sees("An owl.");
  });

  it("has a message edited and resent", async () => {
    const { chat, button, sees, model } = editor;
    await button("Edit and resend").last().click();
    await chat.getByLabel("Edit your message").fill("a black bird");
    await editor.screenshot("edit-message");
    await button("Resend").click();
    await editor.dialogButton("Rewind Chat").click();
    await sees("一只乌鸦。");
    assert.doesNotMatch(model.lastText(), /sparrow|owl/);
  });

  it("is forked, and has its other branches summarised", async () => {
    const { page, button, sees } = editor;
    await button("Fork from here").first().click();
    await sees(/^Forked from "edit it"/);
    await page.getByRole("button", { name: "Conversation Branches Section" }).click();
    await editor.command("Tiller: Summarise Other Branches");
    await page
      .getByRole("treeitem", { name: /^(Rewound|Made a sparrow)/ })
      .getByText("Made a sparrow.")
      .first()
      .waitFor();
    await editor.screenshot("branches");
  });

  it("gets a second work path", async () => {
    const { page } = editor;
    await editor.command("Tiller: Add Work Path…");
    await page.getByText("Add a Work Path").waitFor();
    await page.locator(".quick-input-widget").getByRole("option", { name: ".." }).click();
    await page.locator(".quick-input-widget").getByRole("option", { name: "second" }).click();
    await page.locator(".quick-input-widget").getByRole("option", { name: "second" }).waitFor({ state: "detached" });
    await page.getByRole("button", { name: "Add", exact: true }).click();
  });

  it("is found by a word in a reply", async () => {
    await editor.command("Tiller: Search Sessions…");
    await editor.answer("乌鸦");
    await sessions().nth(1).waitFor({ state: "detached" });
  });

  it("switches to the second work path", async () => {
    const { page } = editor;
    await page.getByRole("button", { name: "Conversation Branches Section" }).click();
    await press(page.getByRole("treeitem", { name: /second/ }), "Switch to This Path");
    await page.getByText("working in second").waitFor();
    await editor.screenshot("center");
  });

  it("is archived, and then deleted", async () => {
    const { page } = editor;
    await press(sessions(), "Archive Session");
    await page.getByText(/^No session matches/).waitFor();
    await editor.command("Tiller: Filter Sessions…");
    await page.getByRole("option", { name: /^Archived(,|$)/ }).click();
    await press(sessions(), "Delete Session");
    await editor.dialogButton("Delete").click();
    await page.getByText(/^No session matches.*Archived/).waitFor();
  });
});
