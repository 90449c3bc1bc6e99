import assert from "node:assert/strict";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTools, say, withSummaries } from "../support/model/script";
import { bash, editLine, lines } from "../support/work";

describe("the user's own work, in the editor", () => {
  const slowTests = "echo testing; until [ -e ../go ]; do sleep 0.05; done; sleep 1.1; sh -c 'echo ok > $0' report.txt";
  const editor = shareEditor({
    files: {
      "a.txt": lines(),
      "data/huge.bin": Buffer.alloc(3 * 2 ** 20),
      ".gitignore": "data/\n",
      "test.sh": slowTests,
    },
    git: true,
    settings: { checkpoints: { quotaMegabytes: 4 } },
    model: withSummaries(say("Name a line"), [
      callTools(editLine("a.txt", 2, "agent")),
      say("Edited."),
      callTools(bash("sh test.sh")),
      callTools(bash("rm -rf data")),
      say("Tested."),
    ]),
  });

  it("saves both an edit and what was typed right after allowing it", async () => {
    const { page, button, sees, line } = editor;
    await editor.send("name a line");
    await editor.openFile("a.txt");
    await button("Allow once").click();
    await line("line 9.").last().click();
    await page.keyboard.type("typed");
    await sees("Edited.");
    await line("agent").last().waitFor();
    await page.keyboard.press("ControlOrMeta+s");
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    assert.equal(editor.readFile("a.txt"), lines({ 2: "agent", 9: "line 9.typed" }));
  });

  it("warns of a command that destroys what a rewind could not bring back", async () => {
    const { button, sees } = editor;
    await editor.send("test it");
    await button("Allow once").click();
    await sees("testing");
    editor.writeFile("notes.md", "mine\n");
    editor.writeFile("../go", "");
    await sees("Rewind could not bring back what this destroys: data/huge.bin.");
    await editor.screenshot("loss-card");
    await button("Deny").click();
    await sees("Tested.");
  });

  it("lists a change of unknown origin apart, until the user counts it as Tiller's", async () => {
    const { page } = editor;
    await editor.command("Tiller: Focus on Changes View");
    const row = (name) => page.getByRole("treeitem", { name: new RegExp(`^${name}`) });
    await row("report.txt").click();
    await page.locator(".monaco-diff-editor .view-line", { hasText: "ok" }).waitFor();
    await row("report.txt").hover();
    await editor.screenshot("unattributed");
    await row("report.txt").getByRole("button", { name: "Count as Tiller's Change" }).click();
    await row("report.txt, \\+1").waitFor();
  });

  it("rewinds the agent's changes, and leaves the user's", async () => {
    const { page, sees } = editor;
    const { rewind } = partsOf(editor);
    await editor.command("Tiller: Rewind to a Checkpoint");
    await page.getByRole("option", { name: /Before: name a line/ }).click();
    assert.equal(await rewind.tick(/^notes\.md.*changed while “sh test.sh” ran/).isChecked(), false);
    await editor.screenshot("rewind-unattributed");
    await rewind.tick(/^The conversation/).uncheck();
    await rewind.confirm();
    await sees("Restored 2 files.");
    assert.deepEqual(
      [editor.readFile("a.txt"), editor.readFile("notes.md"), editor.exists("report.txt")],
      [lines({ 9: "line 9.typed" }), "mine\n", false],
    );
  });
});
