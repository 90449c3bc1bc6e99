import assert from "node:assert/strict";
import { join } from "node:path";
import { takePageErrors } from "../support/editor/page-errors";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTool, gate, refuse, say } from "../support/model/script";

const HOSTILE = `<img src=x onerror="document.title='run'"><b>bold</b>

[click](command:workbench.action.quit) ![pixel](http://127.0.0.1:9/pixel.png)

See \`plan b.md:2\`, not \`item.price\`.

| Step | Done |
| :-- | --: |
| Ship | no |

\`\`\`ts
const answer: number = 42; // why
\`\`\``;

describe("the chat", () => {
  const editor = shareEditor({ files: { "plan b.md": "First.\nShip it.\n", "a.js": "let picked;\nlet other;\n" } });

  describe("with a message and its reply", () => {
    it("sends mentions, a selection and the pickers' choices", async () => {
      const { page, chat, composer, sees, model } = editor;
      model.follow([say(HOSTILE, { reasoning: "Some private thought." })]);
      await editor.openFile("a.js");
      await page.locator(".view-line", { hasText: "picked" }).click();
      await page.keyboard.press("Home");
      await page.keyboard.press("Shift+End");
      await sees("a.js:1");
      await chat.getByLabel("Model").selectOption("anthropic/claude-opus-5-6");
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
        ["claude-opus-5-6", "high"],
      );
    });

    it("keeps a model's HTML and command links as text", async () => {
      const { chat, sees } = editor;
      await sees("[click](command:workbench.action.quit)");
      await chat.getByRole("link", { name: "plan b.md:2" }).waitFor();
      assert.deepEqual(await chat.getByRole("link").allTextContents(), ["pixel", "plan b.md:2"]);
      assert.equal(await chat.locator("img, b").count(), 0);
    });

    it("highlights code, and shows reasoning only when asked", async () => {
      const { chat, button, sees } = editor;
      await chat.locator(".hljs-keyword", { hasText: "const" }).waitFor();
      assert.equal(await chat.getByText("Some private thought.").count(), 0);
      await button("Reasoning").click();
      await sees("Some private thought.");
      await editor.screenshot("markdown");
      await editor.audit();
    });

    it("has what its policy blocks, and what it throws, noticed by the tests", async () => {
      const { page, composer } = editor;
      const noticed = [page.waitForEvent("pageerror", ({ stack }) => stack.includes("/dist/chat/"))];
      await composer.evaluate(() => {
        document.createElement("p").setAttribute("style", "color: red");
        window.dispatchEvent(new MessageEvent("message", { data: null }));
      });
      await Promise.all(noticed);
      assert.match(takePageErrors(page).join("\n"), /Content Security Policy.*TypeError/s);
    });

    it("copies a code block", async () => {
      const { page, chat, button } = editor;
      await button("Copy").click();
      await chat.locator(".codicon-check").waitFor();
      assert.equal(await page.evaluate("navigator.clipboard.readText()"), "const answer: number = 42; // why");
    });

    it("opens a file at the line that the reply names", async () => {
      const { page, chat } = editor;
      await chat.getByRole("link", { name: "plan b.md:2" }).click();
      await page.getByRole("tab", { name: /^plan b\.md/ }).waitFor();
      await page.getByText("Ln 2, Col 1").waitFor();
    });
  });

  describe("with a turn under way", () => {
    const { until, open } = gate();
    const link = "printf '[open](command:workbench.action.quit)'";
    before(async () => {
      await editor.newChat();
      editor.model.follow([
        callTool("Bash", { command: link }, { text: "Let me see.", until }),
        callTool("Bash", { command: "mkdir one" }),
        callTool("Bash", { command: "echo live output; sleep 600" }),
        refuse(402, "Your credit balance is too low"),
        say("Back again."),
      ]);
    });

    it("queues a message that steers it", async () => {
      const { chat, sees } = editor;
      await editor.send("look around");
      await sees("Let me see.");
      await editor.send("only in src");
      await chat.getByRole("list", { name: "Queued messages" }).getByText("only in src").waitFor();
      await editor.screenshot("queued");
    });

    it("calls for attention from a hidden view", async () => {
      const { page } = editor;
      await page.getByRole("tab", { name: /^Explorer/ }).click();
      await page.getByRole("heading", { name: "Explorer" }).first().waitFor();
      open();

      const badge = page
        .locator(".activitybar")
        .getByRole("tab", { name: /^Tiller(?! Dashboard)/ })
        .locator(".badge");
      const notification = page.locator(".notification-toast", { hasText: "Tiller wants to run printf" });
      await badge.getByText("1").waitFor();
      await notification.waitFor();
      assert.equal(await notification.locator(".notification-list-item-message a").count(), 0);
      await notification.getByRole("button", { name: "Show" }).click();
      await badge.waitFor({ state: "hidden" });
    });

    it("denies with a note, which the model reads before the queued message", async () => {
      const { chat, button, model } = editor;
      await chat.getByLabel("Note for the model").fill("say one instead");
      await button("Deny").click();
      await chat.getByRole("group").getByText("mkdir one").waitFor();
      assert.match(model.lastText(), /say one instead\nonly in src$/);
    });

    it("saves a rule for Always allow", async () => {
      const { chat, button } = editor;
      await button("Always allow").click();
      await chat.getByRole("group").getByText("echo live output; sleep 600").waitFor();
      assert.match(editor.readFile(join(editor.home, "settings.json")), /mkdir \*/);
    });

    it("shows a command's output as it runs, and stops it", async () => {
      const { chat, button, sees } = editor;
      await button("Allow once").click();
      await chat.locator(".output").getByText("live output").waitFor();
      const { history } = partsOf(editor);
      await history.open();
      await history.row("look around", "Working").waitFor();
      await history.close();
      await editor.screenshot("running");

      await button("Stop").click();
      await sees("Stopped.");
    });

    it("shows a failure, and tries again", async () => {
      const { button, sees } = editor;
      await editor.send("carry on");
      await sees(/credit balance is too low/);
      const { history } = partsOf(editor);
      await history.open();
      await history.row("look around", "Failed").waitFor();
      await history.close();
      await editor.screenshot("failure");
      await button("Retry").click();
      await sees("Back again.");
    });

    it("goes back to it from a new chat", async () => {
      const { page, sees } = editor;
      await editor.newChat();
      await page.getByRole("treeitem", { name: "look around, Idle" }).click();
      await sees("Back again.");
    });
  });
});
