import assert from "node:assert/strict";
import { partsOf } from "../support/editor/parts";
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
      callTools(bash("echo x > sparrow.txt; echo y > nest.txt")),
      say("A sparrow."),
      say("An owl."),
      say("一只乌鸦。"),
      say("Left reply."),
      say("Right reply."),
      callTools(editLine("a.txt", 4, "four")),
      say("Spelled out."),
      say("It is only text, at a.txt:4."),
    ]),
  });
  /** The chat in the sidebar, and that in the nth tab. */
  const sidebar = () =>
    editor.page.frameLocator('iframe.webview[src*="purpose=webviewView"]').frameLocator("#active-frame");
  const tab = (index) =>
    editor.page
      .locator('iframe.webview:not([src*="purpose=webviewView"])')
      .nth(index)
      .contentFrame()
      .frameLocator("#active-frame");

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
    const { rewind } = partsOf(editor);
    assert.ok(await rewind.tick(/^sparrow\.txt.*changed by a command, will be deleted/).isChecked());
    await rewind.page.getByRole("button", { name: "Show all changes" }).click();
    await page.locator(".multiDiffEditor").getByText("sparrow.txt").first().waitFor();
    await rewind.tick(/^nest\.txt/).uncheck();
    await editor.screenshot("rewind");
    await editor.audit();
    await rewind.confirm();
    await sees("Restored the conversation and sparrow.txt.");
    await chat.locator("main").getByText("A sparrow.").waitFor({ state: "detached" });
    assert.deepEqual(
      [editor.exists("sparrow.txt"), editor.exists("nest.txt"), editor.readFile("a.txt")],
      [false, true, lines({ 2: "one" }).replace("line 10.\n", "")],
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
    await partsOf(editor).rewind.confirm();
    await sees("一只乌鸦。");
    assert.doesNotMatch(model.lastText(), /sparrow|owl/);
  });

  it("is forked, and has its other branches summarised and read", async () => {
    const { chat, button, sees } = editor;
    await button("Fork from here").first().click();
    await sees(/^Forked from "edit it"/);
    await chat.getByText("Branches (4)").click();
    await button("Summarise the others").click();
    await chat.getByRole("button", { name: "Rewound Made a sparrow." }).first().click();
    await tab(0).getByText("A sparrow.", { exact: true }).waitFor();
    await sidebar()
      .getByText(/^Forked from "edit it"/)
      .waitFor();
    await editor.screenshot("branches");
    await editor.command("View: Close All Editors");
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

  it("switches to the second work path", async () => {
    const { page } = editor;
    await editor.showSidebar("dashboard");
    await partsOf(editor).toggle("Projects");
    await press(page.getByRole("treeitem", { name: /second/ }), "Switch to This Path");
    await page.getByText("working in second").waitFor();
    await editor.showSidebar("chat");
  });

  it("is listed by date, and found by a word in a reply", async () => {
    const { history } = partsOf(editor);
    await history.open();
    await history.page.getByRole("list", { name: "Today" }).getByText("edit it (fork)").waitFor();
    await editor.screenshot("history");
    await history.search.fill("乌鸦");
    await history.row("edit it").locator("mark", { hasText: "乌鸦" }).waitFor();
    assert.equal(await history.row("edit it").count(), 1);
    await editor.audit();
  });

  it("is pinned from its menu, archived, found in the archive, and then deleted", async () => {
    const { history } = partsOf(editor);
    await press(history.row("edit it"), "More actions");
    await editor.page.getByRole("menuitem", { name: "Pin Session" }).click({ delay: 200 });
    await history.page.getByRole("heading", { name: "Pinned" }).waitFor();
    await press(history.row("edit it"), "Archive");
    await history.page.getByText("No session matches.").waitFor();
    await editor.button("Show 1 match in the archive").click();
    await history.row("edit it", "Archived").waitFor();
    await editor.screenshot("history-archive");
    await press(history.row("edit it"), "Delete");
    await editor.dialogButton("Delete").click();
    await history.page.getByText("No session matches.").waitFor();
    await history.close();
  });

  it("runs beside another chat in editor tabs, which come back after a reload", async () => {
    const send = async (chat, text) => {
      await chat.getByRole("textbox", { name: "Message Tiller" }).fill(text);
      await chat.getByRole("textbox", { name: "Message Tiller" }).press("Enter");
    };
    await editor.command("Tiller: Move Chat to a Tab");
    await sidebar().getByText("What shall we work on?").waitFor();
    await tab(0)
      .getByText(/^Forked from/)
      .waitFor();
    await editor.command("Tiller: New Chat in a Tab");
    await tab(1).getByText("What shall we work on?").waitFor();
    await send(tab(0), "on the left");
    await tab(0).locator("main").getByText("Left reply.").waitFor();
    await send(tab(1), "on the right");
    await tab(1).locator("main").getByText("Right reply.").waitFor();
    await editor.screenshot("tabs");

    await editor.reload();
    await editor.page.getByRole("tab", { name: /^on the right/ }).waitFor();
    const replies = await Promise.all([0, 1].map((index) => tab(index).locator(".reply").last().innerText()));
    assert.deepEqual(replies.map((text) => text.trim()).sort(), ["Left reply.", "Right reply."]);
  });

  it("has a line changed by an inline edit, which outlasts a reload and is undone in place", async () => {
    const { page, lens, line } = editor;
    const { toast } = partsOf(editor);
    await editor.command("View: Close All Editors");
    await editor.openFile("a.txt");
    await line("line 4.").click();
    await page.keyboard.press("Alt+K");
    await page.getByText("Edit a.txt:4 with Tiller").waitFor();
    await editor.screenshot("inline-edit-ask");
    await editor.answer("spell it out");
    await line("four").waitFor();
    await lens("Undo").last().waitFor();
    await editor.screenshot("inline-edit");
    await editor.reload();
    await lens("Undo").click();
    await line("line 4.").click();
    await lens("Undo").waitFor({ state: "detached" });
    // The editor's undo, and then the review's, each put the change back under review.
    await page.keyboard.press("Control+Z");
    await lens("Keep").click();
    await lens("Keep").waitFor({ state: "detached" });
    await editor.command("Tiller: Undo Last Review Action");
    await lens("Undo").click();
    await line("line 4.").click();

    await page.keyboard.press("Alt+K");
    await editor.answer("what is this?");
    await toast("Tiller changed nothing. It is only text").getByRole("button", { name: "Open in Chat" }).click();
    await editor.chat.getByRole("link", { name: "a.txt:4" }).waitFor();
    await line("line 4.").click();
    await page.keyboard.press("Alt+K");
    await page.getByText("Edit a.txt:4 with Tiller").waitFor();
    assert.equal(await page.locator(".quick-input-widget input[type=text]").inputValue(), "what is this?");
  });
});
