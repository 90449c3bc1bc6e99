import assert from "node:assert/strict";
import { changesOf } from "../support/editor/changes";
import { shareEditor } from "../support/editor/share";
import { callTools, say, withSummaries } from "../support/model/script";
import { bash, edit, editLine, lines, write } from "../support/work";

const finding = (file_path, line, severity, title, text) => [
  "ReportFinding",
  { file_path, line, severity, title, text },
];

describe("reviewing a worktree in the editor", () => {
  const editor = shareEditor({
    files: { "a.txt": lines(), "gone.txt": "old\n" },
    git: true,
    env: { TILLER_PERMISSION_MODE: "bypassPermissions" },
    model: withSummaries(say("Name the lines"), [
      callTools(
        editLine("a.txt", 1, "one"),
        editLine("a.txt", 5, "two"),
        editLine("a.txt", 19, "three"),
        bash("rm gone.txt"),
        write("new.txt", "fresh\n"),
      ),
      say("Done."),
      callTools(edit("a.txt", "three", "third"), write("later.txt", "later\n")),
      say("Renamed."),
      callTools(edit("a.txt", "<<<<<<< USER\nmine\n=======\nthird\n>>>>>>> AGENT", "both")),
      say("Resolved."),
      callTools(
        finding("a.txt", 19, "high", "The line lost its number", "Sorting needs it, so the list comes out of order."),
        finding("new.txt", 1, "low", "Nothing reads this file", "No code imports it. Remove it, or use it."),
      ),
      say("One fault should be fixed before this is merged."),
      say("Numbered."),
      callTools(bash("for n in $(seq 10 60); do echo $n > 0-$n.txt; done")),
      say("Made many."),
    ]),
    editorSettings: { "tiller.autoWorktree": true },
  });

  it("applies one hunk of several files", async () => {
    const { page, button, sees, lens } = editor;
    await editor.screenshot("welcome-worktree");
    editor.writeFile("draft.txt", "mine\n");
    await editor.send("change things");
    await sees("Done.");
    await button("Review").click();
    await page.locator(".multiDiffEditor .view-line", { hasText: "three" }).waitFor();
    await lens("Apply").first().waitFor();
    await editor.screenshot("several-files");
    await lens("Apply").first().click();
    await sees("Applied changes to a.txt.");
    assert.equal(editor.readFile("a.txt"), lines({ 1: "one" }));
  });

  it("discards a file, keeps another's tick, and has the same diff after a reload", async () => {
    const { chat, button, line } = editor;
    const { unfold, file, diffTab } = changesOf(editor);
    await unfold();
    await file("a.txt \\+2").waitFor();
    await chat.getByRole("checkbox", { name: "Viewed new.txt" }).click();
    await editor.screenshot("changes-list");
    await editor.audit();
    await button("Discard gone.txt").click();
    await file("gone.txt").waitFor({ state: "detached" });
    await diffTab(2).waitFor();
    await editor.reload();
    await line("line 19.").waitFor();
    await editor.page.locator(".codelens-decoration", { hasText: "2 of 2" }).waitFor();
    await unfold();
    await chat.getByRole("checkbox", { name: "Viewed new.txt", checked: true }).waitFor();
  });

  it("goes to the next hunk and discards it by keyboard", async () => {
    const { page, sees, line } = editor;
    await changesOf(editor).file("a.txt").click();
    await page.getByRole("tab", { name: /^a\.txt \(Tiller/ }).waitFor();
    await editor.page.locator(".codelens-decoration", { hasText: "2 of 2" }).waitFor();
    await line("line 3.").last().click();
    await page.keyboard.press("Alt+F5");
    await page.getByRole("button", { name: /^Ln 5,/ }).waitFor();
    await page.keyboard.press("Alt+N");
    await sees("Discarded some changes to a.txt.");
    await line("two").waitFor({ state: "detached" });
    await page.getByRole("button", { name: /^Ln 19,/ }).waitFor();
  });

  it("sends a comment to the agent, and shows what has changed since", async () => {
    const { page, button, sees, line, model } = editor;
    await line("three").click();
    await editor.command("Comments: Add Comment on Current Selection");
    await page.locator(".review-widget .comment-form .monaco-editor").click();
    await page.keyboard.type("Use an ordinal.");
    await page.locator(".review-widget .monaco-button", { hasText: "Add Comment" }).click();
    await sees("1 comment");
    await editor.screenshot("comment");
    const { diffTab } = changesOf(editor);
    await button("Review").click();
    await diffTab(2).waitFor();
    await button("Send to Tiller").click();
    await editor.composer.click();
    await sees("Renamed.");
    await diffTab(3).waitFor();
    await line("later").waitFor();
    await editor.composer.and(editor.chat.locator(":focus")).waitFor();
    await page.keyboard.type("still here");
    assert.equal(await editor.composer.inputValue(), "still here");
    assert.match(model.lastText(), /\+two.*path="a\.txt" lines="19">\nthree\n.*Use an ordinal\./s);
    await line("third").waitFor();
    await editor.command("Tiller: Review Changes Since My Comments");
    await sees("2 files since your comments");
    await line("three").waitFor();
    await editor.screenshot("since");
    await button("Show all").click();
  });

  it("has the agent resolve a conflict with unsaved typing, and undoes the apply", async () => {
    const { page, button, sees, line } = editor;
    await editor.openFile("a.txt");
    await page.getByRole("tab", { name: "a.txt", exact: true, selected: true }).waitFor();
    await line("line 19.").click();
    await page.keyboard.press("Shift+Home");
    await page.keyboard.type("mine");
    await page.locator(".tab.dirty").waitFor();
    await button("Apply all").click();
    await editor.dialogButton("Apply").click();
    await sees("1 file conflicts with yours");
    await editor.screenshot("clash");
    await editor.audit();
    await button("Ask Tiller to Resolve").click();
    await sees("Resolved.");
    await button("Apply all").click();
    await editor.dialogButton("Apply").click();
    // The buffer changes before the other files are written, so only the notice says that the apply is done.
    await sees("Applied changes to 3 files.");
    await line("both").waitFor();
    assert.deepEqual([editor.readFile("a.txt"), editor.readFile("new.txt")], [lines({ 1: "one" }), "fresh\n"]);
    await button("Undo").click();
    await line("mine").waitFor();
  });

  it("commits with a message that a model drafts, and opens a terminal in the worktree", async () => {
    const { page, sees } = editor;
    const { form, commit } = changesOf(editor);
    await editor.command("Tiller: Commit the Chat's Changes…");
    // The agent's last change to a.txt is on a line that the user has changed and not committed.
    await form.getByRole("checkbox", { name: /^Also commit a\.txt/ }).click();
    await form.getByRole("button", { name: /^a\.txt/ }).waitFor();
    await editor.screenshot("commit-both");
    await commit();
    await sees(/^Committed \w+ to tiller\/\w+: Name the lines/);
    await editor.chat.getByTitle(/^Open a terminal in/).click();
    await page.locator(".terminal-wrapper.active").waitFor();
    await editor.screenshot("committed");
  });

  it("shows a reviewer's findings in the diff, and has one fixed", async () => {
    const { page, sees, model } = editor;
    await editor.send("/review");
    await sees("2 findings");
    const thread = (title) => page.locator(".review-widget", { hasText: title });
    await thread("Nothing reads this file").getByText("No code imports it.").waitFor();
    await editor.screenshot("findings");
    await thread("Nothing reads this file").getByRole("button", { name: "Dismiss" }).click();
    await thread("Nothing reads this file").waitFor({ state: "detached" });
    await thread("The line lost its number").getByRole("button", { name: "Fix this" }).click();
    await sees("Numbered.");
    assert.match(model.lastUserText(), /both\n[^]*Sorting needs it/);
  });

  it("shows what fills the context, and drops a result", async () => {
    const { chat, button, sees } = editor;
    await button(/of context/).click();
    await sees("The largest results:");
    await editor.screenshot("context");
    await chat.getByRole("link", { name: "Drop" }).last().click();
    await sees("Dropped the result of");
  });

  it("opens fifty files at a time, and moves the next up as one is applied", async () => {
    const { page, button, sees } = editor;
    await editor.send("make many files");
    await sees("54 files");
    await button("Review").click();
    await page.getByRole("tab", { name: /^Tiller: .*4 more to come \(50 files\)/ }).waitFor();
    await editor.screenshot("fifty-files");
    await changesOf(editor).unfold();
    await editor.screenshot("fifty-listed");
    await button("Apply 0-10.txt").click();
    await page.getByRole("tab", { name: /^Tiller: .*3 more to come \(50 files\)/ }).waitFor();
    assert.equal(editor.readFile("0-10.txt"), "10\n");
  });

  it("asks before it pushes the user's uncommitted work", async () => {
    const { sees } = editor;
    const worktree = editor.git("worktree", "list", "--porcelain").match(/(?<=^worktree ).*/gm)[1];
    editor.git("-C", worktree, "add", "--all");
    editor.git("-C", worktree, "commit", "--quiet", "--message=Everything");
    editor.git("init", "--quiet", "--bare", "../remote");
    editor.git("remote", "add", "origin", "../remote");
    await editor.command("Tiller: Push the Session's Branch…");
    await editor.dialogButton("Publish Them").waitFor();
    await editor.screenshot("publish-them");
    await editor.dialogButton("Publish Them").click();
    await editor.dialogButton("Push").click();
    await sees(/^Pushed \d commits of tiller/);
  });

  it("closes the diff when the session is archived", async () => {
    await editor.command("Tiller: Archive Session");
    await changesOf(editor).diffTab(50).waitFor({ state: "detached" });
  });
});
