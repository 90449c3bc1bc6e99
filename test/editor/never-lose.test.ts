import assert from "node:assert/strict";
import { chmodSync, rmSync } from "node:fs";
import { changesOf } from "../support/editor/changes";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTools, say, withSummaries } from "../support/model/script";
import { bash, edit, editLine, lines } from "../support/work";

const LEGACY = Array.from({ length: 14 }, (_, index) => `  rates[${index}] = 0.${index};\n`).join("");
const CART = `const TAX = 0.1;

function total(items) {
  let sum = 0;
  for (const item of items) sum += item.price;
  return sum * (1 + TAX);
}

function loadRates(rates) {
${LEGACY}}
`;

describe("the user's own work, in the editor", () => {
  const slowTests = "echo testing; until [ -e ../go ]; do sleep 0.05; done; sleep 1.1; sh -c 'echo ok > $0' report.txt";
  const editor = shareEditor({
    files: {
      "a.txt": lines(),
      "cart.js": CART,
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
      callTools(
        edit("cart.js", "0.1;\n\n", "0.2;\n\n"),
        edit("cart.js", "item.price;", "item.price * item.quantity;"),
        edit("cart.js", LEGACY, ""),
      ),
      say("Tidied."),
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
    const { unfold, file, bar } = changesOf(editor);
    await unfold();
    await file("report.txt").click();
    await page.locator(".monaco-diff-editor .view-line", { hasText: "ok" }).waitFor();
    await editor.screenshot("unattributed");
    await editor.audit();
    const row = bar.getByRole("listitem").filter({ hasText: "report.txt" });
    await row.getByRole("button", { name: "Count as Tiller's change" }).click();
    await file("report.txt \\+1").waitFor();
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

  it("shows the removed lines in the file, and goes on to the next change after a key", async () => {
    const { page, button, sees, lens } = editor;
    const removed = (text) => page.locator(".review-widget", { hasText: text });
    await editor.openFile("cart.js");
    await editor.send("tidy the cart");
    await button("Allow all").click();
    await sees("Tidied.");
    await lens("3 of 3").waitFor();
    // The old words of a line are a decoration, which the editor draws with CSS.
    await page.waitForFunction(() =>
      [...document.querySelectorAll(".view-line span")].some(
        (span) => getComputedStyle(span, "::before").content === '"0.1"',
      ),
    );
    await editor.screenshot("removed-lines");
    await removed("rates[0]").getByRole("link", { name: "6 more lines" }).click();
    await removed("rates[13]").waitFor();
    await lens("Previous").nth(1).click();
    await page.getByRole("button", { name: /^Ln 1,/ }).waitFor();
    await page.keyboard.press("Alt+N");
    await page.getByRole("button", { name: /^Ln 5,/ }).waitFor();
    await page.keyboard.press("Alt+Y");
    await lens("1 of 1").waitFor();
    await page.keyboard.press("ControlOrMeta+Home");
    await lens("Keep File").click();
    await removed("rates[0]").waitFor({ state: "detached" });
  });

  it("commits only the chat's hunks, and keeps the message through a failing hook and a reload", async () => {
    const { button, sees, git } = editor;
    const { form, message, commit } = changesOf(editor);
    const agents = CART.replace(LEGACY, "").replace("item.price;", "item.price * item.quantity;");
    editor.writeFile("cart.js", `// Mine.\n${agents}`);
    editor.writeFile(".git/hooks/pre-commit", "#!/bin/sh\necho 'The linter has found a fault.'; exit 1\n");
    chmodSync(editor.path(".git/hooks/pre-commit"), 0o755);
    await editor.command("Tiller: Commit the Chat's Changes…");
    await message.fill("Count each item\n\nThe total was too low.");
    await button("Show Diff").click();
    await editor.page.locator(".multiDiffEditor .view-line", { hasText: "item.quantity" }).waitFor();
    await commit();
    await form.getByText("The linter has found a fault.").waitFor();
    await editor.screenshot("commit-failed");
    await editor.audit();

    rmSync(editor.path(".git/hooks/pre-commit"));
    await editor.reload();
    await commit();
    await sees(/^Committed \w+ to main/);
    assert.deepEqual(
      [git("log", "-1", "--format=%B").trim(), `${git("show", "HEAD:cart.js")}\n`, editor.readFile("cart.js")],
      ["Count each item\n\nThe total was too low.", agents, `// Mine.\n${agents}`],
    );
  });
});
