import assert from "node:assert/strict";
import { openEditor } from "../support/editor/editor";
import { partsOf } from "../support/editor/parts";
import { byAgent, callTools, say } from "../support/model/script";

const PACK = "Run npm pack before a release.";

describe("memory, in the editor", () => {
  it("proposes, previews and applies a memory that the next session uses, and lists a dream's proposals", async () => {
    const model = byAgent({
      main: [callTools(["ProposeMemory", { content: PACK }]), say("I have proposed it."), say("Pack first.")],
      dream: [
        callTools(["ProposeMemory", { content: "", replaces: ["ci"], reason: "The project has left it." }]),
        say("One."),
      ],
    });
    await using editor = await openEditor({ files: { ".tiller/memory/ci.md": "We use Jenkins.\n" }, model });
    const { page, button, sees } = editor;
    await editor.send("Remember to pack.");
    await sees("I have proposed it.");
    await button("Preview").click();
    await page.getByRole("tab", { name: /\(proposed\)/ }).waitFor();
    await page.locator(".view-line", { hasText: "before" }).waitFor();
    await editor.screenshot("proposal");
    await button("Apply").click();
    await sees(/^Applied “Remember/);

    await editor.command("Tiller: New Chat");
    await sees("What shall we work on?");
    await editor.send("/run nothing");
    await button("Retry").click();
    await editor.chat.locator("main").getByText('Nothing is called "nothing"').nth(1).waitFor();
    await editor.send("/buddy hatch Luna Calm and exact.");
    await button("Pet Luna").click();
    await editor.send("How do we release?");
    await sees("Pack first.");
    assert.ok(editor.model.lastText().includes(PACK));
    await button("Used 1 memory").click();
    await button(PACK).click();
    await page.getByRole("tab", { name: /^run-npm-pack[^(]*$/ }).waitFor();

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
