import assert from "node:assert/strict";
import { shareEditor } from "../support/editor/share";
import { never, say } from "../support/model/script";
import { API_KEY } from "../support/model/server";
import { textOf } from "../support/router";

describe("a model that is set up in the editor", () => {
  const editor = shareEditor({
    env: { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined },
    model: (request) => say(textOf(request).includes("hello") ? "Hello." : "OK"),
  });
  const modelField = () => editor.chat.getByRole("textbox", { name: "Model" });

  async function save() {
    await editor.button("Test and save").click();
    await editor.composer.waitFor();
  }

  it("is a compatible server with an address and a key", async () => {
    const { chat, model } = editor;
    await chat.getByLabel("Provider").selectOption("Another compatible server");
    await chat.getByLabel("Address").fill(`${model.url}/v1`);
    await chat.getByLabel("API key").fill(API_KEY);
    await modelField().fill("local-coder");
    await save();
  });

  it("keeps the saved key when only the model changes", async () => {
    const { chat, model } = editor;
    await editor.command("Tiller: Set Up a Model");
    await chat.getByPlaceholder("Keep the current key").waitFor();
    await editor.screenshot("setup-again");
    await modelField().fill("gpt-5.6-terra");
    await save();
    await editor.send("hello");
    await editor.sees("Hello.");
    assert.equal(model.requests.at(-1).headers.authorization, `Bearer ${API_KEY}`);
  });

  it("gets a second server beside the first", async () => {
    const { chat, button, model } = editor;
    const second = `${model.url.replace("127.0.0.1", "localhost")}/v1`;
    await editor.command("Tiller: Set Up a Model");
    await chat.getByLabel("Address").fill(second);
    await modelField().fill("local-coder");
    await button("Test and save").click();
    await editor.sees(/wants an API key/);
    await chat.getByLabel("API key").fill(API_KEY);
    await save();
    const { providers } = JSON.parse(editor.readFile(`${editor.home}/settings.json`));
    assert.deepEqual(
      Object.values(providers).map(({ baseUrl, needsKey }) => [baseUrl, needsKey]),
      [
        [`${model.url}/v1`, true],
        [second, true],
      ],
    );
  });

  it("offers to work in place outside git, and keeps the prompt meanwhile", async () => {
    const { page, chat, composer, button, sees, model } = editor;
    await editor.newChat();
    model.follow([say("Half of it", { until: never }), say("All of it.")]);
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
  });

  it("restarts a server that died, with the key and the turn", async () => {
    const { chat, sees } = editor;
    process.kill(JSON.parse((await editor.cli("daemon", "start")).stdout).pid, "SIGKILL");
    await sees("All of it.");
    assert.equal(await chat.getByText("Half of it").count(), 0);
  });

  it("shows the server's log", async () => {
    const { page } = editor;
    await editor.command("Tiller: Show Log");
    await page
      .locator(".panel .view-line", { hasText: /\[server].*is.listening/ })
      .first()
      .waitFor();
  });
});
