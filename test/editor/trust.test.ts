import assert from "node:assert/strict";
import { request as httpRequest } from "node:http";
import { openEditor } from "../support/editor/editor";
import { takePageErrors } from "../support/editor/page-errors";
import { callTool, say } from "../support/model/script";
import { serve } from "../support/samples";

describe("the editor's own settings", () => {
  it("hold for Tiller: it follows Workspace Trust, and sends requests through the proxy", async () => {
    using proxy = await serve((request, response) => {
      const { pathname } = new URL(request.url);
      request.pipe(
        httpRequest(editor.model.url + pathname, { method: "POST", headers: request.headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
        ),
      );
    });
    await using editor = await openEditor({
      files: { ".claude/settings.json": JSON.stringify({ permissions: { allow: ["Bash(mkdir:*)"] } }) },
      env: { ANTHROPIC_BASE_URL: "http://llm.test" },
      model: [callTool("Bash", { command: "mkdir one" }), callTool("Bash", { command: "mkdir two" }), say("Done.")],
      editorSettings: {
        "security.workspace.trust.enabled": true,
        "security.workspace.trust.startupPrompt": "never",
        "http.proxy": proxy.url,
      },
    });
    const { page, button, sees } = editor;
    await editor.send("go");
    await button("Allow once").waitFor();
    await button("Trust this folder").click();
    await page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: /^Trust/ })
      .first()
      .click();
    await button("Trust this folder").waitFor({ state: "detached" });
    await button("Allow once").press("Enter"); // The trust editor may lie over the whole window.
    await sees("Done.");
    assert.deepEqual(takePageErrors(page), []);
  });
});
