import assert from "node:assert/strict";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTools, say, withSummaries } from "../support/model/script";
import { bash } from "../support/work";

describe("a worktree in the editor", () => {
  const editor = shareEditor({
    files: { "a.txt": "a\n", ".gitignore": ".env\ndata/\n" },
    git: true,
    env: { TILLER_PERMISSION_MODE: "bypassPermissions" },
    model: withSummaries(say("Change a"), [callTools(bash("echo agent > a.txt")), say("Changed.")]),
    editorSettings: { "tiller.autoWorktree": true },
  });

  it("asks before it applies on another branch", async () => {
    const { page, git, dialogButton } = editor;
    await editor.send("change a");
    await editor.sees("Changed.");

    git("switch", "--quiet", "--create", "release");
    await editor.command("Tiller: Apply All Changes");
    await page
      .getByRole("dialog")
      .getByText(/began on main, and your folder is now on release/)
      .waitFor();
    await editor.screenshot("apply-on-another-branch");
    await dialogButton("Apply on release").click();
    await editor.sees(/^Applied .*on release/);
    assert.equal(editor.readFile("a.txt"), "agent\n");
  });

  it("commits before a push", async () => {
    const { page, git, dialogButton } = editor;
    git("init", "--quiet", "--bare", "../remote");
    git("remote", "add", "origin", editor.path("../remote"));
    await editor.command("Tiller: Push the Session's Branch…");
    await page.getByText("None of the work is committed yet.").waitFor();
    await editor.screenshot("push-before-commit");
    await dialogButton("Commit First…").click();
    await page.getByText("The first line, as a model drafted it.").waitFor();
    await page.keyboard.press("Enter");
    await dialogButton("Commit").click();
    await dialogButton("Push").click();
    await editor.sees(/^Pushed 2 commits/);
  });

  it("gives back what went to the trash when it was removed", async () => {
    const { page, git, dialogButton } = editor;
    const { toast, choose } = partsOf(editor);
    const [, worktree] = /\nworktree (.*)/.exec(git("worktree", "list", "--porcelain"));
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
