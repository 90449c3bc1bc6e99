import assert from "node:assert/strict";
import { openEditor } from "../support/editor/editor";
import { callTool, say } from "../support/model/script";

describe("reviewing a worktree", () => {
  it("shows several files in one diff, protects unsaved edits, and discards", async () => {
    await using editor = await openEditor({
      files: { "a.txt": "alpha\n", "gone.txt": "old\n" },
      git: true,
      env: { TILLER_PERMISSION_MODE: "bypassPermissions" },
      model: [
        callTool("Bash", { command: "echo beta >> a.txt; rm gone.txt; mkdir src; echo fresh > src/new.txt" }),
        say("Done."),
      ],
      editorSettings: { "tiller.autoWorktree": true },
    });
    const { page, button, sees } = editor;
    await editor.send("change things");
    await sees("Done.");
    await button("Review").click();
    for (const text of ["beta", "fresh"])
      await page.locator(".multiDiffEditor .view-line", { hasText: text }).waitFor();
    await editor.screenshot("several-files");

    await editor.openFile("a.txt");
    await page.getByRole("tab", { name: /^a\.txt/ }).waitFor();
    await page.locator(".view-line:visible", { hasText: "alpha" }).click();
    await page.keyboard.type("mine");
    await page.locator(".tab.dirty").waitFor();
    await button("Apply all").click();
    await editor.dialogButton("Apply").click();
    await page.locator(".notification-toast", { hasText: /Nothing was applied.*unsaved edits/ }).waitFor();

    await button("Discard all").click();
    await editor.dialogButton("Discard").click();
    await sees("Discarded the changes to 3 files.");
    await button("Review").waitFor({ state: "detached" });
    assert.equal(editor.git("status", "--porcelain"), "");
  });
});
