import assert from "node:assert/strict";
import { openEditor } from "../support/editor/editor";
import { partsOf } from "../support/editor/parts";
import { callTools, say, withSummaries } from "../support/model/script";
import { bash, edit, editLine, lines, write } from "../support/work";

const env = { TILLER_PERMISSION_MODE: "bypassPermissions" };

describe("reviewing in the editor", () => {
  it("takes a worktree's hunks one by one, has a comment round, resolves a clash, commits, and pages a large review", async () => {
    await using editor = await openEditor({
      files: { "a.txt": lines(), "gone.txt": "old\n" },
      git: true,
      env,
      model: withSummaries(say("Name the lines"), [
        callTools(
          editLine("a.txt", 1, "one"),
          editLine("a.txt", 10, "two"),
          editLine("a.txt", 19, "three"),
          bash("rm gone.txt"),
          write("new.txt", "fresh\n"),
        ),
        say("Done."),
        callTools(edit("a.txt", "three", "third")),
        say("Renamed."),
        callTools(edit("a.txt", "<<<<<<< USER\nmine\n=======\nthird\n>>>>>>> AGENT", "both")),
        say("Resolved."),
        callTools(bash("for n in $(seq 10 60); do echo $n > 0-$n.txt; done")),
        say("Made many."),
      ]),
      editorSettings: { "tiller.autoWorktree": true },
    });
    const { page, button, sees, lens, line, model } = editor;
    await editor.screenshot("welcome-worktree");
    await editor.send("change things");
    await sees("Done.");
    await button("Review").click();
    await page.locator(".multiDiffEditor .view-line", { hasText: "three" }).waitFor();
    await lens("Apply").first().waitFor();
    await editor.screenshot("several-files");
    await lens("Apply").first().click();
    await sees("Applied changes to a.txt.");
    assert.equal(editor.readFile("a.txt"), lines({ 1: "one" }));

    const row = (name) => page.getByRole("treeitem", { name: new RegExp(`^${name}`) });
    await row("a.txt, \\+2").waitFor();
    await row("new.txt").getByRole("checkbox").click();
    await row("gone.txt").hover();
    await row("gone.txt").getByRole("button", { name: "Discard File" }).click();
    await row("gone.txt").waitFor({ state: "detached" });
    await row("new.txt").getByRole("checkbox", { checked: true }).waitFor();

    await row("a.txt").click();
    await page.getByRole("tab", { name: /^a\.txt \(Tiller/ }).waitFor();
    await line("line 3.").last().click();
    await page.keyboard.press("Alt+F5");
    await page.getByRole("button", { name: /^Ln 10,/ }).waitFor();
    await page.keyboard.press("Control+Alt+N");
    await sees("Discarded some changes to a.txt.");
    await line("two").waitFor({ state: "detached" });

    await line("three").click();
    await editor.command("Comments: Add Comment on Current Selection");
    await page.locator(".review-widget .comment-form .monaco-editor").click();
    await page.keyboard.type("Use an ordinal.");
    await page.locator(".review-widget .monaco-button", { hasText: "Add Comment" }).click();
    await sees("1 comment");
    await editor.screenshot("comment");
    await button("Send to Tiller").click();
    await sees("Renamed.");
    assert.match(model.lastText(), /\+two.*path="a\.txt" lines="19">\nthree\n.*Use an ordinal\./s);
    await line("third").waitFor();
    await editor.command("Tiller: Review Changes Since My Comments");
    await sees("1 file since your comments");
    await line("three").waitFor();
    await editor.screenshot("since");
    await button("Show all").click();

    await editor.openFile("a.txt");
    await page.getByRole("tab", { name: "a.txt", exact: true, selected: true }).waitFor();
    await line("line 19.").click();
    await page.keyboard.press("Shift+Home");
    await page.keyboard.type("mine");
    await page.locator(".tab.dirty").waitFor();
    await button("Apply all").click();
    await editor.dialogButton("Apply").click();
    await editor.dialogButton("Ask the Agent to Update").waitFor();
    await editor.screenshot("clash");
    await editor.dialogButton("Ask the Agent to Update").click();
    await sees("Resolved.");
    await button("Apply all").click();
    await editor.dialogButton("Apply").click();
    await line("both").waitFor();
    assert.deepEqual([editor.readFile("a.txt"), editor.readFile("new.txt")], [lines({ 1: "one" }), "fresh\n"]);
    await button("Undo").click();
    await line("mine").waitFor();

    await editor.command("Tiller: Commit to the Session's Branch…");
    await page.getByText("The first line, as a model drafted it.").waitFor();
    await page.keyboard.press("Enter");
    await editor.dialogButton("Commit").click();
    await sees(/^Committed \w+ to tiller\/\w+: Name the lines/);
    await editor.chat.getByTitle(/^Open a terminal in/).click();
    await page.locator(".terminal-wrapper.active").waitFor();
    await editor.screenshot("committed");

    // Fifty files open at a time, and the next moves up as one is done with.
    await editor.send("make many files");
    await sees("53 files");
    await button("Review").click();
    await page.getByRole("tab", { name: /^Tiller: .*3 more to come \(50 files\)/ }).waitFor();
    await editor.screenshot("fifty-files");
    await partsOf(editor).press(row("0-10.txt"), "Apply File");
    await page.getByRole("tab", { name: /^Tiller: .*2 more to come \(50 files\)/ }).waitFor();
    assert.equal(editor.readFile("0-10.txt"), "10\n");
  });

  it("keeps and undoes hunks in place, rewinds, resends, forks, and files sessions away", async () => {
    await using editor = await openEditor({
      files: { "a.txt": lines(), "../second/b.txt": "" },
      env,
      model: withSummaries(say("Made a sparrow."), [
        callTools(editLine("a.txt", 2, "one"), editLine("a.txt", 6, "two"), edit("a.txt", "line 10.\n", "")),
        say("Edited."),
        callTools(bash("echo x > sparrow.txt")),
        say("A sparrow."),
        say("An owl."),
        say("一只乌鸦。"),
      ]),
    });
    const { page, chat, button, sees, lens, line, model } = editor;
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

    await button("Edit and resend").last().click();
    await chat.getByLabel("Edit your message").fill("a black bird");
    await editor.screenshot("edit-message");
    await button("Resend").click();
    await editor.dialogButton("Rewind Chat").click();
    await sees("一只乌鸦。");
    assert.doesNotMatch(model.lastText(), /sparrow|owl/);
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

    await editor.command("Tiller: Add Work Path…");
    await page.getByText("Add a Work Path").waitFor();
    await page.locator(".quick-input-widget").getByRole("option", { name: ".." }).click();
    await page.locator(".quick-input-widget").getByRole("option", { name: "second" }).click();
    await page.locator(".quick-input-widget").getByRole("option", { name: "second" }).waitFor({ state: "detached" });
    await page.getByRole("button", { name: "Add", exact: true }).click();
    await editor.command("Tiller: Search Sessions…");
    await editor.answer("乌鸦");
    const sessions = page.getByRole("tree", { name: "Sessions" }).getByRole("treeitem", { name: /^edit it/ });
    await sessions.nth(1).waitFor({ state: "detached" });
    async function press(row, name, triesLeft = 8) {
      await page.mouse.move(0, 0); // A tooltip may lie over the row.
      await row.hover();
      try {
        await row.getByRole("button", { name }).click({ timeout: 5000 });
      } catch (error) {
        // A row that moves from under the pointer hides its buttons.
        if (error.name !== "TimeoutError" || !triesLeft) throw error;
        await press(row, name, triesLeft - 1);
      }
    }
    await page.getByRole("button", { name: "Conversation Branches Section" }).click();
    await press(page.getByRole("treeitem", { name: /second/ }), "Switch to This Path");
    await page.getByText("working in second").waitFor();
    await editor.screenshot("center");
    await press(sessions, "Archive Session");
    await page.getByText(/^No session fits/).waitFor();
    await editor.command("Tiller: Filter Sessions…");
    await page.getByRole("option", { name: /^Archived(,|$)/ }).click();
    await press(sessions, "Delete Session");
    await editor.dialogButton("Delete").click();
    await page.getByText(/^No session fits.*Archived/).waitFor();
  });
});
