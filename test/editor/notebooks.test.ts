import assert from "node:assert/strict";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTool, say } from "../support/model/script";
import { notebook } from "../support/samples";

describe("a notebook in a second root, in the editor", () => {
  const editor = shareEditor({
    env: { TILLER_PERMISSION_MODE: "acceptEdits" },
    files: {
      "../both.code-workspace": JSON.stringify({ folders: [{ path: "shop" }, { path: "lab" }] }),
      "../lab/n.ipynb": notebook({ id: "one", source: ["alpha = 1"] }, { id: "two", source: ["beta = 2"] }),
    },
    workspaceFile: "../both.code-workspace",
  });
  const line = (text) =>
    editor.page.locator(".notebook-editor .view-line, .notebookOverlay .view-line", { hasText: text });

  it("is edited with its unsaved typing", async () => {
    const { page, sees, model } = editor;
    model.follow([
      callTool("Read", { file_path: "../lab/n.ipynb" }),
      callTool("NotebookEdit", { notebook_path: "../lab/n.ipynb", cell_id: "two", new_source: "gamma = 3" }),
      callTool("NotebookEdit", {
        notebook_path: "../lab/n.ipynb",
        cell_id: "two",
        edit_mode: "insert",
        new_source: "delta = 4",
      }),
      say("Done."),
    ]);
    await editor.openFile("n.ipynb");
    await line("alpha").click();
    await page.keyboard.type("00");
    await page.locator(".tab.dirty").waitFor();
    await editor.send("change the notebook");
    await sees("Done.");
    assert.match(model.lastText(), /alpha = 100/);
    for (const text of [/alpha.=.100/, "gamma", "delta"]) await line(text).waitFor();
  });

  it("is rewound, and keeps that typing", async () => {
    const { page } = editor;
    const { rewind } = partsOf(editor);
    await editor.command("Tiller: Rewind to a Checkpoint");
    await page.getByRole("option", { name: /Before: change the notebook/ }).click();
    await rewind.tick(/^The conversation/).uncheck();
    await rewind.confirm();
    for (const text of [/alpha.=.100/, "beta"]) await line(text).waitFor();
    await line("delta").waitFor({ state: "hidden" });
  });
});
