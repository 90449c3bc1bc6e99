import assert from "node:assert/strict";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { byAgent, callTools, say } from "../support/model/script";

const PACK = "Run npm pack before a release.";

describe("memory, in the editor", () => {
  const editor = shareEditor({ files: { ".tiller/memory/ci.md": "We use Jenkins.\n" } });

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
    const retire = { content: "", replaces: ["ci"], reason: "The project has left it." };
    model.follow(byAgent({ dream: [callTools(["ProposeMemory", retire]), say("One.")] }));
    await editor.send("/dream tidy up");
    await sees("The dream made 1 proposal.");
    await partsOf(editor).toggle("Proposals");
    const row = page.getByRole("treeitem", { name: /^Retire: We use Jenkins/ });
    await row.click();
    await page.locator(".view-line", { hasText: "Jenkins" }).first().waitFor();
    await editor.screenshot("memory");
    await row.getByRole("button", { name: "Apply Proposal" }).click();
    await row.waitFor({ state: "detached" });
    assert.ok(!editor.exists(".tiller/memory/ci.md"));
  });
});
