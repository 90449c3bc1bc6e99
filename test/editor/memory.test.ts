import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { framesOf } from "../support/editor/agents-page";
import { showOnly } from "../support/editor/dashboard";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { byAgent, callTools, say } from "../support/model/script";

const PACK = "Run npm pack before a release.";

describe("memory, in the editor", () => {
  const editor = shareEditor({
    files: { ".tiller/memory/README.md": "Our memories.\n" },
    editorSettings: { "files.autoSave": "off" },
  });
  const start = (name) => editor.page.locator(".welcome-view-content").getByRole("button", { name });
  const fileName = () => readdirSync(editor.path(".tiller/memory")).find((name) => name.startsWith("we-use"));
  const input = () => editor.page.locator(".quick-input-widget input[type=text]");

  it("opens on a dashboard whose every view says what it is for, with its button in sight", async () => {
    await editor.showSidebar("dashboard");
    for (const name of ["Create an Agent", "Add a Memory", "Add a Source", "Turn On…", "Add a Server"]) {
      await start(name).waitFor();
      const pane = editor.page.locator(".pane", { has: start(name) });
      const [button, room] = [await start(name).boundingBox(), await pane.boundingBox()];
      assert.ok(button.y + button.height <= room.y + room.height, name);
    }
    await editor.screenshot("dashboard");
  });

  it("lists a new agent with the warning about its tools, and an MCP server that does not start", async () => {
    const { row } = partsOf(editor);
    editor.writeFile(".claude/agents/finder.md", "---\ndescription: Finds code\ntools: Grpe\n---\nFind.\n");
    await row("Agents", 'tools has "Grpe".*Did you mean "Grep"').click();
    await framesOf(editor).studio.getByRole("list", { name: "Problems" }).getByText("Grep").waitFor();
    await start("Add a Server").click();
    await input().fill("no-such-server --stdio");
    await input().press("Enter");
    await editor.page.getByText("A name for it.").first().waitFor();
    await editor.answer("notes");
    await row("MCP Servers", "notes, Failed").waitFor();
    await editor.screenshot("dashboard-warnings");
    await editor.command("View: Close All Editors");
  });

  it("adds a memory, keeping the text that was refused", async () => {
    const { row, choose } = partsOf(editor);
    await start("Add a Memory").click();
    await choose("This project");
    await editor.page.getByText("One fact or preference").first().waitFor();
    await input().fill(`We use sk-ant-api03-${"aB3x".repeat(12)}`);
    await input().press("Enter");
    await editor.page.getByText("It seems to hold a secret").first().waitFor();
    assert.match(await input().inputValue(), /^We use sk-/);
    await editor.answer("We use Travis.");
    await row("Memory", "We use Travis").waitFor();
  });

  it("edits it, and asks before it overwrites what was changed meanwhile", async () => {
    const { page } = editor;
    const { row } = partsOf(editor);
    const file = `.tiller/memory/${fileName()}`;
    async function retype(old, text) {
      await page.locator(".view-line", { hasText: old }).click();
      await page.keyboard.press("ControlOrMeta+A");
      await page.keyboard.type(text);
      await page.locator(".tab.dirty").waitFor();
    }
    await row("Memory", "We use Travis").click();
    await retype("Travis", "We use Drone.");
    await page.keyboard.press("ControlOrMeta+S");
    await row("Memory", "We use Drone").waitFor();
    editor.writeFile(file, "We use Buddy.");
    await retype("Buddy", "We use Jenkins.");
    editor.writeFile(file, "We use Bambo.");
    await row("Memory", "We use Bambo").waitFor();
    await page.keyboard.press("ControlOrMeta+S");
    await editor.dialogButton("Overwrite").click();
    await row("Memory", "We use Jenkins").waitFor();
    assert.equal(editor.readFile(file), "We use Jenkins.");
    await editor.command("View: Close All Editors");
  });

  it("deletes it, and undoes that", async () => {
    const { row, press, toast } = partsOf(editor);
    await press(row("Memory", "We use Jenkins"), "Delete Memory");
    await editor.dialogButton("Delete").click();
    await start("Add a Memory").waitFor();
    await toast("Deleted").getByRole("button", { name: "Undo" }).click();
    await row("Memory", "We use Jenkins").waitFor();
    await editor.showSidebar("chat");
  });

  it("previews and applies a memory that the model proposes", async () => {
    const { page, button, sees, model } = editor;
    model.follow([callTools(["ProposeMemory", { content: PACK }]), say("I have proposed it.")]);
    await editor.send("Remember to pack.");
    await sees("I have proposed it.");
    await button("Preview").click();
    await page.getByRole("tab", { name: /\(proposed\)/ }).waitFor();
    await page.locator(".view-line", { hasText: "before" }).waitFor();
    await editor.screenshot("proposal");
    await button("Apply").click();
    await sees(/^Applied “Remember/);
  });

  it("tries a slash command that has failed again", async () => {
    const { button } = editor;
    await editor.newChat();
    await editor.send("/run nothing");
    await button("Retry").click();
    await editor.chat.locator("main").getByText('There is no definition called "nothing"').nth(1).waitFor();
  });

  it("hatches a buddy", async () => {
    const { button } = editor;
    await editor.send("/buddy hatch Luna Calm and exact.");
    await button("Pet Luna").click();
  });

  it("uses the memory in another session, and opens it from there", async () => {
    const { page, button, sees, model } = editor;
    model.follow([say("Pack first.")]);
    await editor.send("How do we release?");
    await sees("Pack first.");
    assert.ok(editor.model.lastText().includes(PACK));
    await button("Used 1 memory").click();
    await button(PACK).click();
    await page.getByRole("tab", { name: /^run-npm-pack[^(]*$/ }).waitFor();
  });

  it("lists a dream's proposals, and applies one", async () => {
    const { page, sees, model } = editor;
    const old = fileName();
    const retire = { content: "", replaces: [old], reason: "The project has left it." };
    model.follow(byAgent({ dream: [callTools(["ProposeMemory", retire]), say("One.")] }));
    await editor.send("/dream tidy up");
    await sees("The dream made 1 proposal.");
    await showOnly(editor, "Memory");
    const row = page.getByRole("treeitem", { name: /^Retire: We use Jenkins/ });
    await row.click();
    await page.locator(".view-line", { hasText: "Jenkins" }).first().waitFor();
    await editor.screenshot("memory");
    await row.getByRole("button", { name: "Apply Proposal" }).click();
    await row.waitFor({ state: "detached" });
    assert.ok(!editor.exists(`.tiller/memory/${old}`));
  });
});
