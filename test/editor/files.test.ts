import assert from "node:assert/strict";
import { shareEditor } from "../support/editor/share";
import { callTool, callTools, gate, say } from "../support/model/script";

describe("the agent and the editor's files", () => {
  const editor = shareEditor({
    env: { TILLER_PERMISSION_MODE: "acceptEdits" },
    files: {
      "notes.txt": "alpha\r\nbeta\r\n",
      "legacy.dat": Buffer.from("\uFEFF总价\n", "utf16le"),
      "tsconfig.json": "{}",
      "shop.css": ":root {\n  --brand: red;\n}\n.cart {\n  color: var(--brand);\n}\n",
      "price.ts": "export function price() {\n  return 5;\n}\n",
      "cart.ts": 'import { price } from "./price";\nconst label: string = price();\n',
    },
  });

  describe("a text file", () => {
    const { until, open } = gate();
    const line = (text) => editor.page.locator(".editor-instance .view-line", { hasText: text });
    before(() =>
      editor.model.follow([
        callTool("Edit", { file_path: "notes.txt", old_string: "alpha", new_string: "gamma" }, { until }),
        callTool("AskUserQuestion", {
          questions: [
            { question: "Which port?", options: [{ label: "80", description: "Needs root" }, { label: "8080" }] },
          ],
        }),
        callTool("Edit", { file_path: "legacy.dat", old_string: "总价", new_string: "合计" }),
        say("Done."),
      ]),
    );

    it("is edited in its unsaved buffer, and the user keeps the focus", async () => {
      const { page, sees } = editor;
      await editor.send("rename it");
      await editor.openFile("notes.txt");
      await line("beta").click();
      await page.keyboard.type("-mine");
      await page.locator(".tab.dirty").waitFor();
      open();

      await line("gamma").waitFor();
      await sees("Which port?");
      await page.keyboard.type("!");
      await line("beta-mine!").waitFor();
      assert.equal(editor.readFile("notes.txt"), "alpha\r\nbeta\r\n");
      await editor.screenshot("question");
      await editor.audit();
    });

    it("has the agent's edit undone like the user's own", async () => {
      const { page } = editor;
      await page.keyboard.press("ControlOrMeta+z");
      await page.keyboard.press("ControlOrMeta+z");
      await line("alpha").waitFor();
      await line(/^beta-mine$/).waitFor();
    });

    it("keeps its encoding in an edit that follows the user's answer", async () => {
      const { chat, button, sees, model } = editor;
      await editor.openFile("legacy.dat");
      await line("总价").waitFor();
      await chat.getByLabel("8080").check();
      await button("Answer").click();
      await sees("Done.");
      assert.match(model.lastText(), /The user: 8080/);
      assert.equal(editor.readFile("legacy.dat", "utf16le"), "\uFEFF合计\n");
    });
  });

  describe("a file with a problem", () => {
    before(() => editor.newChat());

    it("is fixed from the light bulb, with the language server's references and new errors", async () => {
      const { page, sees, model } = editor;
      model.follow([
        callTools(
          ["LookUp", { what: "definition", file_path: "cart.ts", line: 2, symbol: "price" }],
          ["LookUp", { what: "references", file_path: "cart.ts", line: 2, symbol: "price" }],
          ["Edit", { file_path: "cart.ts", old_string: "price();\n", new_string: "price();\nmissing();\n" }],
        ),
        say("Done."),
      ]);
      await editor.openFile("cart.ts");
      await page.locator(".squiggly-error").first().waitFor({ timeout: 120_000 });
      await page
        .locator(".view-line span", { hasText: /^\s*label$/ })
        .last()
        .click();
      // The editor cancels a request for actions if the file's diagnostics change meanwhile.
      const action = page.locator(".action-widget").getByText("Fix with Tiller");
      const none = page.locator(".monaco-editor-overlaymessage", { hasText: "No code actions available" });
      while (!(await action.isVisible())) {
        await page.keyboard.press("Escape");
        await none.waitFor({ state: "detached" });
        await page.keyboard.press("ControlOrMeta+.");
        await action.or(none).first().waitFor();
      }
      await action.click({ force: true });
      await sees("Done.");
      assert.match(
        model.lastText(),
        /not assignable to type 'string'.*const label.*Fix the problem at line 2 of cart\.ts/s,
      );
      assert.match(model.lastText(), /price\.ts:1:export function price.*cart\.ts:2:const label/s);
      assert.match(model.lastToolResult(), /new problems:\ncart\.ts:3 error: Cannot find name 'missing'\.$/);
    });

    it("is mentioned with @problems, beside the terminal's output", async () => {
      const { page, chat, composer, sees, model } = editor;
      model.follow([say("I see them.")]);
      await editor.command("Terminal: Create New Terminal");
      await page.locator(".terminal-command-decoration").first().waitFor();
      await page.keyboard.type("echo $((40 + 2))\n");
      await page.locator(".terminal-command-decoration.codicon-terminal-decoration-success").waitFor();
      await composer.pressSequentially("see @terminal and @prob");
      await chat.getByRole("option", { name: /^problems/ }).click();
      await composer.press("Enter");
      await sees("I see them.");
      assert.match(model.lastUserText(), /"@terminal">.*echo.*\n42.*"@problems">\ncart\.ts:2 error/s);
    });
  });

  describe("a symbol", () => {
    it("is mentioned from the list, or by its name alone", async () => {
      const { chat, composer, sees, model } = editor;
      model.follow([say("Both are here.")]);
      editor.writeFile("../elsewhere.ts", "export function priceElsewhere() {}\n");
      await editor.page.keyboard.press("Control+P");
      await editor.page.keyboard.insertText(editor.path("../elsewhere.ts"));
      await editor.page.getByRole("option", { name: /^elsewhere\.ts/ }).click();
      await editor.page.locator(".breadcrumbs-control", { hasText: "priceElsewhere" }).waitFor();
      await composer.pressSequentially("compare @label with @pric");
      await chat.getByRole("option", { name: "price price.ts", exact: true }).waitFor();
      assert.equal(await chat.getByRole("option", { name: /priceElsewhere/ }).count(), 0);
      await chat.getByRole("option", { name: "price price.ts", exact: true }).click();
      await composer.press("Enter");
      await sees("Both are here.");
      assert.match(
        model.lastUserText(),
        /"cart\.ts" lines="2">\nconst label.*"price\.ts" lines="1-3">\nexport.*5;\n}\n</s,
      );
    });
  });

  describe("a change to several files", () => {
    before(() => editor.newChat());

    it("has one card that names each, and the editor renames in a language that Tiller has no server for", async () => {
      const { chat, button, sees, model } = editor;
      const input = [
        "*** Begin Patch",
        "*** Add File: .vscode/notes.md\n+# Notes",
        "*** Update File: price.ts\n*** Move to: src/price.ts\n@@\n-  return 5;\n+  return 6;",
        "*** Delete File: tsconfig.json",
        "*** End Patch",
      ].join("\n");
      model.follow([
        callTools(
          ["LookUp", { what: "symbols", file_path: "shop.css" }],
          ["LookUp", { what: "rename", file_path: "shop.css", line: 2, symbol: "--brand", new_name: "--accent" }],
        ),
        callTool("apply_patch", { input }),
        say("Moved."),
      ]);
      await editor.openFile("shop.css");
      await editor.page.locator(".colorpicker-color-decoration").first().waitFor();
      await editor.send("tidy up");
      await sees("Change 3 files?");
      await chat.getByText("price.ts → src/price.ts").waitFor();
      await editor.screenshot("patch");
      await editor.audit();
      await button("Deny").click();
      await sees("Moved.");
      assert.match(model.lastText(), /^4-6 class \.cart$/m);
      assert.equal(editor.readFile("shop.css").match(/--accent/g).length, 2);
    });
  });
});
