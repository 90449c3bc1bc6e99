import assert from "node:assert/strict";
import { join } from "node:path";
import { takePageErrors } from "../support/editor/page-errors";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTool, callTools, gate, refuse, say } from "../support/model/script";
import { png } from "../support/samples";
import { connect } from "../support/tiller";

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
      await chat.getByLabel("Model").click();
      await page.locator(".quick-input-widget input:focus").fill("opus-5-6");
      const opus = page.locator(".quick-input-list .monaco-list-row", {
        hasText: /anthropic\/claude-opus-5-6.*tokens.*\$/,
      });
      await opus.waitFor();
      await editor.screenshot("models");
      await opus.click();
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

    it("inserts a code block at the cursor, and copies the whole reply", async () => {
      const { page, chat, button } = editor;
      await button("Insert at the cursor").click();
      await page.locator(".view-line", { hasText: "answer" }).waitFor();
      await editor.command("File: Revert File");
      await button("Copy the reply").click();
      await chat.locator(".actions .codicon-check").waitFor();
      assert.equal(await page.evaluate("navigator.clipboard.readText()"), HOSTILE);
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
      assert.deepEqual(await editor.chat.locator(".user-message").allInnerTexts(), [
        "look around",
        "only in src",
        "carry on",
      ]);
    });

    it("goes back to it from a new chat", async () => {
      const { sees } = editor;
      const { history } = partsOf(editor);
      await editor.newChat();
      await history.open();
      await history.row("look around").locator(".list-main").click();
      await sees("Back again.");
    });
  });

  describe("with a user's habits", () => {
    const valueIs = (field, value) =>
      field
        .evaluate(async (element, wanted) => {
          const deadline = Date.now() + 20_000;
          while (element.value !== wanted && Date.now() < deadline) await new Promise(requestAnimationFrame);
          return element.value;
        }, value)
        .then((found) => assert.equal(found, value));
    const draftIs = (text) => valueIs(editor.composer, text);
    const dropFile = (name, type, bytes) =>
      editor.composer.evaluate(
        (field, [name, type, bytes]) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], name, { type }));
          field.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        },
        [name, type, [...bytes]],
      );

    it("runs the chat's own commands, and sends no unknown one", async () => {
      const { chat, sees } = editor;
      await editor.send("/compcat now");
      await sees("There is no command /compcat.");
      await editor.send("/clear");
      await sees("What shall we work on?");
      await editor.send("/model claude-sonnet-5-6");
      await chat.getByLabel("Model: sonnet-5-6").waitFor();
      await editor.send("/resume");
      await partsOf(editor).history.close();
    });

    it("cycles the mode without reaching Bypass, and lets someone tab through", async () => {
      const { page, chat, composer } = editor;
      await composer.click();
      for (const mode of ["acceptEdits", "plan", "default", "acceptEdits", "plan"]) {
        await page.keyboard.press("Shift+Tab");
        await valueIs(chat.getByLabel("Mode", { exact: true }), mode);
      }
      for (const key of ["Tab", "Shift+Tab", "Shift+Tab"]) await page.keyboard.press(key);
      await chat.locator("main :focus").waitFor();
    });

    it("completes a mention from what was typed, however quickly Enter follows", async () => {
      const { page, chat, composer } = editor;
      await composer.fill("@");
      await chat.getByRole("option", { name: "a.js" }).waitFor();
      await composer.evaluate((field) => {
        document.execCommand("insertText", false, "plan");
        setTimeout(() => field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true })));
      });
      await draftIs('@"plan b.md" ');
      await page.keyboard.type("and @nowhere too");
    });

    it("attaches what is dragged from a tab or dropped from the system", async () => {
      const { page, composer, button, sees } = editor;
      await page.getByRole("tab", { name: /^a\.js/ }).hover();
      await page.mouse.down();
      const { x, y } = await composer.boundingBox();
      await page.keyboard.down("Shift");
      await page.mouse.move(x + 200, y - 100, { steps: 4 });
      await page.mouse.move(x + 20, y + 10, { steps: 4 });
      await page.mouse.up();
      await page.keyboard.up("Shift");
      await button("Leave a.js out").waitFor();
      await dropFile("app.bin", "", [1, 0, 2]);
      await sees(/app\.bin is neither an image nor a text/);
      await dropFile("log.txt", "text/plain", Buffer.from("It broke."));
      await button("Leave log.txt out").waitFor();
      await editor.screenshot("attached");
    });

    it("folds the reads, and says which mention attached nothing", async () => {
      const { chat, composer, button, sees, model } = editor;
      model.follow([
        callTools(["Read", { file_path: "a.js" }], ["Grep", { pattern: "Ship" }], ["Read", { file_path: "plan b.md" }]),
        callTool("ExitPlanMode", { plan: "- [x] Look.\n- [ ] Rewrite it all." }),
      ]);
      await composer.press("Enter");
      await button("Read 2 files · 1 search").waitFor();
      await sees(/Nothing was attached for @nowhere/);
      assert.deepEqual(await chat.locator(".user-message .chip").allInnerTexts(), ["plan b.md", "a.js", "log.txt"]);
      assert.equal(await chat.getByRole("checkbox", { checked: true }).count(), 1);
    });

    it("keeps a message, its image, a note and an edited plan through a reload", async () => {
      const { chat, composer, button } = editor;
      await button("Edit the plan").click();
      await chat.getByLabel("The plan", { exact: true }).fill("Fix one line.");
      await chat.getByLabel("Note for the model").fill("Be brief.");
      await dropFile("shot.png", "image/png", png(40, 20));
      await button("Leave the image out").waitFor();
      await composer.fill("half a thought");
      await editor.reload();
      await draftIs("half a thought");
      await button("Leave the image out").waitFor();
      await valueIs(chat.getByLabel("Note for the model"), "Be brief.");
      await valueIs(chat.getByLabel("The plan", { exact: true }), "Fix one line.");
      await editor.screenshot("edited-plan");
      await editor.audit();
    });

    it("carries out the edited plan, and returns a withdrawn message beside what is typed", async () => {
      const { page, chat, composer, button, sees, model } = editor;
      model.follow([say("On it", { until: gate().until })]);
      await button("Accept").click();
      await sees("On it");
      assert.match(model.lastText(), /replaces yours:\n\nFix one line\.\n.*Be brief\./);
      await chat
        .getByRole("timer")
        .getByText(/^Step 3 · \d+ s$/)
        .waitFor();
      await composer.press("Enter");
      await draftIs("");
      await page.keyboard.type("also");
      await button("Withdraw").click();
      await draftIs("also\n\nhalf a thought");
      await button("Leave the image out").waitFor();
    });

    it("closes a list with Esc before it stops, and sends a held image by itself", async () => {
      const { page, chat, composer, button, sees, model } = editor;
      await editor.send("");
      await chat.getByRole("list", { name: "Queued messages" }).getByText("shot.png").waitFor();
      await composer.fill("@");
      await chat.getByRole("listbox").waitFor();
      await page.keyboard.press("Escape");
      await chat.getByRole("listbox").waitFor({ state: "detached" });
      await chat.getByText("Queued", { exact: true }).waitFor();
      await page.keyboard.press("Escape");
      await button("Retry").waitFor();
      await editor.screenshot("held");
      model.follow([say("A picture.")]);
      await button("Send now").click();
      await sees("A picture.");
    });

    it("recalls earlier messages with Up, and leads back to the draft with Down", async () => {
      const { page, composer } = editor;
      await composer.fill("two\nlines");
      await page.keyboard.press("ArrowUp");
      await draftIs("two\nlines");
      await page.keyboard.press("Home");
      await page.keyboard.press("ArrowUp");
      await draftIs('@"plan b.md" and @nowhere too');
      await page.keyboard.press("ArrowDown");
      await draftIs("two\nlines");
    });

    it("tells of a turn that ends out of sight, and has the draft again on the way back", async () => {
      const { model, sees } = editor;
      const { until, open } = gate();
      model.follow([say("Finished.", { until })]);
      await editor.send("finish");
      await draftIs("");
      await editor.composer.fill("for later");
      await editor.newChat();
      await draftIs("");
      open();
      await partsOf(editor).toast("Tiller has finished").getByRole("button", { name: "Show" }).click();
      await sees("Finished.");
      await draftIs("for later");
    });

    it("keeps a new chat's draft when it moves to a tab, and when that tab is closed", async () => {
      const { page } = editor;
      const frameOf = (which) =>
        page.frameLocator(`iframe.webview[src*="extensionId=tiller"]${which}`).frameLocator("#active-frame");
      const inTab = frameOf(':not([src*="purpose=webviewView"])').getByLabel("Message Tiller");
      await editor.newChat();
      await editor.composer.fill("on the move");
      await editor.command("Tiller: Move Chat to a Tab");
      await valueIs(inTab, "on the move");
      await valueIs(frameOf('[src*="purpose=webviewView"]').getByLabel("Message Tiller"), "");
      await editor.command("View: Close All Editors");
      await editor.command("Tiller: New Chat in a Tab");
      await valueIs(inTab, "on the move");
      await editor.command("View: Close All Editors");
    });
  });

  describe("with a long conversation", () => {
    const QUESTIONS = 130;
    const topOf = async (text) => (await editor.chat.getByText(text, { exact: true }).boundingBox()).y;
    before(async () => {
      const read = callTools(["Read", { file_path: "a.js" }], ["Read", { file_path: "plan b.md" }]);
      const answers = Array.from({ length: QUESTIONS }, (_, index) => say(index % 64 ? "Yes." : "**Ship** it."));
      editor.model.follow([read, ...answers]);
      const app = await connect(editor);
      const { run } = await app.openSession({ title: "many questions" });
      for (let question = 0; question < QUESTIONS; question++) await run(`question ${question}`);
      await app.kill();
      const { history } = partsOf(editor);
      await history.open();
      await history.row("many questions").locator(".list-main").click();
      await editor.sees(`question ${QUESTIONS - 1}`);
    });

    it("finds a text in messages that are not loaded, and in results that are folded away", async () => {
      const { page, chat, composer, button } = editor;
      const current = () =>
        composer.evaluate(() => {
          const [range] = CSS.highlights.get("current-match");
          const { top } = range.getBoundingClientRect();
          return [String(range), top > 0 && top < innerHeight];
        });
      await composer.press("ControlOrMeta+f");
      await chat.locator(".find-bar input:focus").fill("ship it");
      await chat.getByRole("search").getByText("4 of 4").waitFor();
      for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Enter");
      await chat.getByRole("search").getByText("1 of 4").waitFor();
      await chat.locator(".run .found .output").waitFor();
      await editor.screenshot("find");
      assert.deepEqual(await current(), ["Ship it", true]);
      await editor.audit();
      await page.keyboard.press("Escape");
      await chat.getByRole("search").waitFor({ state: "detached" });
      await button("Show later messages").click();
      await button("Go to the latest").click();
      await editor.sees(`question ${QUESTIONS - 1}`);
    });

    it("shows earlier messages above the ones in sight, which stay where they are", async () => {
      const { chat, button } = editor;
      await editor.reload();
      await button("Show earlier messages").hover();
      const first = await chat.locator(".user-message").first().innerText();
      const before = await topOf(first);
      await button("Show earlier messages").click();
      await chat.locator(".user-message").first().filter({ hasNotText: first }).waitFor();
      assert.ok(Math.abs((await topOf(first)) - before) < 2);
    });
  });
});
