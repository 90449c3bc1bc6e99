import assert from "node:assert/strict";
import { basename } from "node:path";
import { changesOf } from "../support/editor/changes";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTools, say, withSummaries } from "../support/model/script";
import { bash } from "../support/work";

describe("a worktree in the editor", () => {
  const editor = shareEditor({
    files: { "a.txt": "a\n", ".gitignore": ".env\ndata/\n" },
    git: true,
    env: { TILLER_PERMISSION_MODE: "bypassPermissions" },
    model: withSummaries(say("Change a"), [
      callTools(bash("echo agent > a.txt")),
      say("Changed. See [the file](a.txt)."),
      callTools(["Read", { file_path: "a.txt" }]),
      say("I have read it."),
    ]),
  });

  const worktreePath = () => /\nworktree (.*\/worktrees\/.*)/.exec(editor.git("worktree", "list", "--porcelain"))[1];

  it("lets the user edit a file of the worktree, which follows the disk", async () => {
    const { page, chat, line, model } = editor;
    // The message goes while the tick is still being saved.
    await editor.composer.fill("change a");
    await chat.getByRole("checkbox", { name: /^Work in a git worktree/ }).evaluate((box) => {
      box.click();
      document.querySelector("button.send").click();
    });
    await chat.getByRole("link", { name: "the file" }).click();
    await line("agent").click();
    await page.locator('.monaco-editor[data-uri^="tiller-worktree:"]').waitFor();
    await page.keyboard.type(" and user");
    await page.keyboard.press("Shift+Home");
    await chat.getByText("a.txt:1").waitFor();
    await editor.send("read it");
    await editor.sees("I have read it.");
    const { messages } = model.requests.findLast((request) => request.messages.at(-1).role === "tool");
    assert.match(messages.at(-1).text, /agent and user/);
    assert.match(messages.findLast(({ text }) => text.includes("read it")).text, /a\.txt" lines="1.*agent and user/s);

    const file = `${worktreePath()}/a.txt`;
    await editor.command("File: Save");
    await page.locator(".tab.active:not(.dirty)").waitFor();
    assert.equal(editor.readFile(file), "agent and user\n");
    editor.writeFile(file, "agent\n");
    await line("agent").waitFor();
  });

  it("restores that file after a reload, and shows only the user's own repositories in Source Control", async () => {
    const { page, git, line } = editor;
    git("worktree", "add", "--quiet", "../mine");
    // By default the editor would not even look for worktrees.
    const settings = `${editor.base}/editor/data/User/settings.json`;
    editor.writeFile(
      settings,
      JSON.stringify({ ...JSON.parse(editor.readFile(settings)), "git.detectWorktrees": true }),
    );
    await editor.reload();
    await line("agent").waitFor();
    await page.keyboard.press("Control+Shift+G");
    const repositories = page.locator(".scm-view .scm-provider .label-name");
    await repositories.getByText("mine").waitFor();
    // The git extension offers this only once a repository has been closed.
    await editor.command("Git: Reopen Closed Repositories...");
    await page.locator(".quick-input-widget").getByText(worktreePath()).waitFor();
    await page.keyboard.press("Escape");
    await editor.screenshot("source-control");
    assert.deepEqual((await repositories.allInnerTexts()).sort(), ["mine", basename(editor.project)].sort());
    git("worktree", "remove", "../mine");
    await editor.command("Tiller: Open Chat");
  });

  it("settles a conflict in the merge editor, after an edit in the diff, and takes that back", async () => {
    const { page, button, sees, line } = editor;
    editor.writeFile("a.txt", "mine\n");
    await button("Review").click();
    await page.locator(".multiDiffEditor .view-line", { hasText: "agent" }).click();
    await page.keyboard.type("!");
    await line("agent!").waitFor();
    await button("Apply all").click();
    await editor.dialogButton("Apply").click();
    await editor.chat.getByRole("group", { name: "a.txt" }).getByText("agent!").waitFor();
    await button("Merge Editor").click();
    await page.locator(".merge-editor").getByText("Accept Tiller's").first().click();
    await editor.screenshot("merge-editor");
    await page.getByRole("button", { name: "Apply Merge" }).click();
    await sees("Applied changes to a.txt.");
    assert.equal(editor.readFile("a.txt"), "agent!\n");
    await button("Undo").click();
    await changesOf(editor).bar.waitFor();
    assert.equal(editor.readFile("a.txt"), "mine\n");
    editor.writeFile("a.txt", "a\n");
  });

  it("asks before it applies on another branch", async () => {
    const { page, git, dialogButton } = editor;
    git("switch", "--quiet", "--create", "release");
    await editor.command("Tiller: Apply All Changes");
    await page
      .getByRole("dialog")
      .getByText(/began on main, and your folder is now on release/)
      .waitFor();
    await editor.screenshot("apply-on-another-branch");
    await dialogButton("Apply on release").click();
    await editor.sees(/^Applied .*on release/);
    assert.equal(editor.readFile("a.txt"), "agent!\n");
  });

  it("commits before a push", async () => {
    const { page, git, dialogButton } = editor;
    git("init", "--quiet", "--bare", "../remote");
    git("remote", "add", "origin", editor.path("../remote"));
    await editor.command("Tiller: Push the Session's Branch…");
    await page.getByText("None of the work is committed yet.").waitFor();
    await editor.screenshot("push-before-commit");
    await dialogButton("Commit First…").click();
    await changesOf(editor).commit();
    await dialogButton("Push").click();
    await editor.sees(/^Pushed 2 commits/);
  });

  it("gives back what went to the trash when it was removed", async () => {
    const { page, dialogButton } = editor;
    const { toast, choose } = partsOf(editor);
    const worktree = worktreePath();
    editor.writeFile(`${worktree}/.env`, "KEY=worktree\n");
    editor.writeFile(`${worktree}/data/labels.csv`, "labels\n");
    editor.writeFile(".env", "KEY=checkout\n");
    await editor.command("Tiller: Remove Worktree");
    await toast("Moved to Tiller's trash").waitFor();
    await editor.screenshot("trashed");
    await editor.command("Tiller: Restore from Trash…");
    await page.locator(".quick-input-widget").getByText("2 files (.env, data/labels.csv)").waitFor();
    await editor.screenshot("trash");
    await choose("change a");
    await dialogButton("Restore to Another Folder…").waitFor();
    await editor.screenshot("restored");
    assert.deepEqual([editor.readFile(".env"), editor.readFile("data/labels.csv")], ["KEY=checkout\n", "labels\n"]);
  });
});
