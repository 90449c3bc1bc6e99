import assert from "node:assert/strict";
import { openEditor } from "../support/editor/editor";
import { partsOf } from "../support/editor/parts";
import { callTool, callTools, say } from "../support/model/script";
import { textOf } from "../support/router";
import { bash } from "../support/work";
import { API_KEY } from "../support/model/server";

describe("what the screen says, in the editor", () => {
  it("takes a double click for one answer, stops a moved command, and goes on after a pause in one click", async () => {
    const script = [callTools(bash("touch first"), bash("sleep 600; rm a.txt")), say("I won't.")];
    let searches = 0;
    const price = { input: 0, output: 200_000 };
    await using editor = await openEditor({
      files: { "a.txt": "a" },
      settings: { autoTitle: false, providers: { anthropic: { models: { "claude-sonnet-5-5": { price } } } } },
      model: () => script.shift() ?? callTool("Grep", { pattern: `p${searches++}` }),
    });
    const { chat, button, sees } = editor;

    await editor.send("tidy up");
    await button("Allow once").click();
    // As soon as the second card is there, a click lands on its button.
    await chat.locator(".card", { hasText: "sleep 600" }).waitFor();
    await button("Allow once").click({ force: true });
    await button("Allow once").click();
    await chat.locator(".card").waitFor({ state: "detached" });

    await editor.send("no wait, don't!");
    await sees("I won't.");
    await chat.getByPlaceholder(/^Ask Tiller/).waitFor();
    await editor.screenshot("moved-command");
    await button("Stop").click();
    await sees("Stopped.");
    assert.equal(await chat.getByRole("list", { name: "Background commands" }).count(), 0);
    await button("Stop").waitFor({ state: "detached" });

    await editor.send("/goal Find it --check false");
    await sees(/paused at its budget of \$10/);
    await editor.screenshot("spend-pause");
    await editor.audit();
    await button("Go on").click();
    await chat
      .getByText(/paused at its budget/)
      .nth(1)
      .waitFor();
    const { toggle, row, press } = partsOf(editor);
    await toggle("Needs You");
    await row("Needs You", ".*Over budget").hover();
    await editor.screenshot("spend-need");
    await press(row("Needs You", ".*Over budget"), "Go On");
    await chat
      .getByText(/paused at its budget/)
      .nth(2)
      .waitFor();
    assert.equal(searches, 3);
  });

  it("keeps the saved key when only the model changes, and adds a second server beside the first", async () => {
    await using editor = await openEditor({
      env: { TILLER_MODEL: undefined, ANTHROPIC_API_KEY: undefined, OPENAI_API_KEY: undefined },
      model: (request) => say(textOf(request).includes("hello") ? "Hello." : "OK"),
    });
    const { chat, composer, button, model } = editor;
    const modelField = chat.getByRole("textbox", { name: "Model" });
    const save = async () => {
      await button("Test and save").click();
      await composer.waitFor();
    };
    await chat.getByLabel("Provider").selectOption("Another compatible server");
    await chat.getByLabel("Address").fill(`${model.url}/v1`);
    await chat.getByLabel("API key").fill(API_KEY);
    await modelField.fill("local-coder");
    await save();

    await editor.command("Tiller: Set Up a Model");
    await chat.getByPlaceholder("Keep the present key").waitFor();
    await editor.screenshot("setup-again");
    await modelField.fill("gpt-5.6-terra");
    await save();
    await editor.send("hello");
    await editor.sees("Hello.");
    assert.equal(model.requests.at(-1).headers.authorization, `Bearer ${API_KEY}`);

    const second = `${model.url.replace("127.0.0.1", "localhost")}/v1`;
    await editor.command("Tiller: Set Up a Model");
    await chat.getByLabel("Address").fill(second);
    await modelField.fill("local-coder");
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
});
