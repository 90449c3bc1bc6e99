import assert from "node:assert/strict";
import { join } from "node:path";
import { openEditor } from "../support/editor/editor";
import { callTool, gate, never, refuse, say } from "../support/model/script";

import { API_KEY } from "../support/model/server";

const HOSTILE = `<img src=x onerror="document.title='run'"><b>bold</b>

[click](command:workbench.action.quit) ![pixel](http://127.0.0.1:9/pixel.png)

See \`plan b.md:2\`, not \`item.price\`.

| Step | Done |
| --- | --- |
| Ship | no |

\`\`\`ts
const answer: number = 42; // why
\`\`\``;

describe("the chat", () => {
  it("takes mentions, a selection and the pickers' choices, and keeps a model's HTML and links as text", async () => {
    await using editor = await openEditor({
      files: { "plan b.md": "First.\nShip it.\n", "a.js": "let picked;\nlet other;\n" },
      model: [say(HOSTILE, { reasoning: "Some private thought." })],
    });
    const { page, chat, composer, button, sees, model } = editor;

    await editor.openFile("a.js");
    await page.locator(".view-line", { hasText: "picked" }).click();
    await page.keyboard.press("Home");
    await page.keyboard.press("Shift+End");
    await sees("a.js:1");
    await chat.getByLabel("Model").selectOption("anthropic/claude-opus-5-5");
    await chat.getByLabel("Effort").selectOption("high");
    await chat.getByLabel("Mode", { exact: true }).selectOption("plan");

    await composer.pressSequentially("explain @param in @plan");
    await chat.getByRole("option", { name: "plan b.md" }).waitFor();
    await editor.screenshot("mention");
    await composer.press("Enter");
    await composer.dispatchEvent("keydown", { key: "Enter", isComposing: true });
    await composer.pressSequentially("please\n");

    await sees("<b>bold</b>");
    assert.match(
      model.lastUserText(),
      /^<attachment path="plan b\.md".*Ship it.*lines="1">\nlet picked;\n.*explain @param in @"plan b\.md" please$/s,
    );
    assert.match(model.lastText(), /Plan mode/);
    assert.deepEqual(
      [model.requests[0].body.model, model.requests[0].body.output_config.effort],
      ["claude-opus-5-5", "high"],
    );

    await sees("[click](command:workbench.action.quit)");
    await chat.getByRole("link", { name: "plan b.md:2" }).waitFor();
    assert.deepEqual(await chat.getByRole("link").allTextContents(), ["pixel", "plan b.md:2"]);
    assert.equal(await chat.locator("img, b").count(), 0);
    await chat.locator(".hljs-keyword", { hasText: "const" }).waitFor();
    assert.equal(await chat.getByText("Some private thought.").count(), 0);
    await button("Reasoning").click();
    await sees("Some private thought.");
    await editor.screenshot("markdown");
    await editor.audit();

    await button("Copy").click();
    await chat.locator(".codicon-check").waitFor();
    assert.equal(await page.evaluate("navigator.clipboard.readText()"), "const answer: number = 42; // why");
    await chat.getByRole("link", { name: "plan b.md:2" }).click();
    await page.getByRole("tab", { name: /^plan b\.md/ }).waitFor();
    await page.getByText("Ln 2, Col 1").waitFor();
  });

  it("steers, calls for attention from a hidden view, denies, always allows, and stops", async () => {
    const { until, open } = gate();
    const link = "echo '[open](command:workbench.action.quit)'";
    await using editor = await openEditor({
      model: [
        callTool("Bash", { command: link }, { text: "Let me see.", until }),
        callTool("Bash", { command: "echo one" }),
        callTool("Bash", { command: "echo live output; sleep 600" }),
        refuse(402, "Your credit balance is too low"),
        say("Back again."),
      ],
    });
    const { page, chat, button, sees, model } = editor;

    await editor.send("look around");
    await sees("Let me see.");
    await editor.send("only in src");
    await chat.getByRole("list", { name: "Queued messages" }).getByText("only in src").waitFor();
    await editor.screenshot("queued");
    await page.getByRole("tab", { name: /^Explorer/ }).click();
    await page.getByRole("heading", { name: "Explorer" }).first().waitFor();
    open();

    const badge = page
      .locator(".activitybar")
      .getByRole("tab", { name: /^Tiller/ })
      .locator(".badge");
    const notification = page.locator(".notification-toast", { hasText: "Tiller wants to run echo" });
    await badge.getByText("1").waitFor();
    await notification.waitFor();
    assert.equal(await notification.locator(".notification-list-item-message a").count(), 0);
    await notification.getByRole("button", { name: "Show" }).click();
    await badge.waitFor({ state: "hidden" });

    await chat.getByLabel("Note for the model").fill("say one instead");
    await button("Deny").click();
    await chat.getByRole("group").getByText("echo one").waitFor();
    assert.match(model.lastText(), /say one instead\nonly in src$/);
    await button("Always allow").click();
    await chat.getByRole("group").getByText("echo live output; sleep 600").waitFor();
    assert.match(editor.readFile(join(editor.home, "settings.json")), /echo \*/);
    await button("Allow once").click();
    await chat.locator(".output").getByText("live output").waitFor();
    await page.getByRole("button", { name: "Sessions Section" }).click();
    await page.getByRole("treeitem", { name: "look around, Working" }).waitFor();
    await editor.screenshot("running");

    await button("Stop").click();
    await sees("Stopped.");
    await editor.send("carry on");
    await sees(/credit balance is too low/);
    await page.getByRole("treeitem", { name: "look around, Failed" }).waitFor();
    await editor.screenshot("failure");
    await button("Retry").click();
    await sees("Back again.");

    await editor.command("Tiller: New Chat");
    await sees("What shall we work on?");
    await page.getByRole("treeitem", { name: "look around, Idle" }).click();
    await sees("Back again.");
  });

  it("offers to work in place outside git, and restarts a server that died, with the key and the turn", async () => {
    await using editor = await openEditor({
      env: { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined },
      model: [say("OK"), say("Half of it", { until: never }), say("All of it.")],
    });
    const { page, chat, composer, button, sees, model } = editor;
    await chat.getByLabel("Provider").selectOption("Another compatible server");
    await chat.getByLabel("Address").fill(`${model.url}/v1`);
    await chat.getByLabel("API key").fill(API_KEY);
    await chat.getByRole("textbox", { name: "Model" }).fill("local-coder");
    await button("Test and save").click();

    await chat.getByLabel("Work in a git worktree").click();
    await chat.getByRole("checkbox", { checked: true }).waitFor();
    await editor.send("my long prompt");
    await page
      .getByRole("dialog")
      .getByText(/is not in a git repository/)
      .waitFor();
    await editor.dialogButton("Cancel").click();
    await button("Send").locator(".codicon-arrow-up").waitFor();
    assert.equal(await composer.inputValue(), "my long prompt");
    await composer.press("Enter");
    await editor.dialogButton("Work in Place").click();
    await sees("Half of it");

    process.kill(JSON.parse((await editor.cli("daemon", "start")).stdout).pid, "SIGKILL");
    await sees("All of it.");
    assert.equal(await chat.getByText("Half of it").count(), 0);
    await editor.command("Tiller: Show Log");
    await page
      .locator(".panel .view-line", { hasText: /\[server].*is.listening/ })
      .first()
      .waitFor();
  });
});
