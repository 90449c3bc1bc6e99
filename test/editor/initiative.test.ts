import assert from "node:assert/strict";
import { framesOf } from "../support/editor/agents-page";
import { showOnly } from "../support/editor/dashboard";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { addCases, fileAskedIn } from "../support/eval";
import { json } from "../support/initiative";
import { callTools, gate, never, say } from "../support/model/script";
import { byRole, resultsIn, textOf } from "../support/router";
import { connect } from "../support/tiller";
import { bash, write } from "../support/work";

const RULE = "Write right, and never wrong.";
const MARKUP = '<img src="x"> [Run](command:tiller.showLog)';

const work = (title) => json({ action: "work", title, text: `Do it: ${title}.`, reason: "The cart has no tests." });
const share = (level, title, text) => json({ action: "share", level, title, text, reason: "It is new." });

describe("initiative, in the editor", () => {
  const working = gate();
  const pears = gate();
  const inFile = gate();
  const inChat = gate();
  const decider = [
    work("Add tests"),
    share("inbox", "An old lockfile", `The lockfile is **two years** old. ${MARKUP}`),
    share("digest", "CI is slower", "It takes 9 minutes:\n\n```\nbuild 2 min\ntest  7 min"),
    share("digest", "Three TODOs", "They are all in `README.md`."),
    json({ action: "ask", level: "notification", text: "Is the **old shop** still in use?", reason: "It fails." }),
    { ...share("chat", "A release", "Version 2 is out."), until: inFile.until },
    share("chat", "Another release", "Version 3 is out."),
    { ...share("chat", "A third release", "Version 4 is out."), until: inChat.until },
    work("Cover the cart"),
  ];
  /** It does well on a case only if it has been told the rule. */
  function agent(request) {
    const file = fileAskedIn(request);
    if (resultsIn(request).length) return say("Done.");
    if (!file) return callTools(bash("rm -rf wrong"));
    const text = textOf(request).includes(RULE) || file === "plums.txt" ? "right\n" : "wrong\n";
    return { ...callTools(write(file, text)), until: file === "pears.txt" ? pears.until : undefined };
  }

  const editor = shareEditor({
    git: true,
    files: { "README.md": "# Shop\n" },
    model: byRole({
      decider: () => decider.shift() ?? json({ action: "wait", reason: "Nothing is new." }),
      "add-tests": () => (working.open(), say("Working", { until: never })),
      coverage: json({ covered: true, reason: "Add tests has it." }),
      reviewer: [json({ outcome: "propose_rule", name: "right", content: RULE, reason: "You denied a wrong step." })],
      "*": agent,
    }),
  });
  const row = (name) => partsOf(editor).row("Initiative", name);

  let daemon;
  before(async () => {
    daemon = await connect(editor, "daemon");
    await call("initiative/configure", { cooldownSeconds: 0 });
  });
  const call = (method, more = {}) => daemon.request(method, { cwd: editor.project, ...more });

  /** A project that is opened at a new commit is news. */
  const happen = async (text) => {
    editor.git("commit", "--allow-empty", "--message", text);
    await call("initiative/presence", { opened: true });
    return call("initiative/tick");
  };

  /** Lets a decision end while the user types, and types on until its message is seen to be held. */
  async function typeUntilHeld(decision, title) {
    decision.open();
    do await editor.page.keyboard.type("x", { delay: 200 });
    while (!(await call("initiative/get")).actions.some((one) => one.title === title && /typing/.test(one.waitsFor)));
  }

  it("is turned on with a budget, and starts to work", async () => {
    const { page } = editor;
    await showOnly(editor, "Initiative");
    await page.getByRole("button", { name: "Turn On…" }).waitFor();
    await editor.screenshot("initiative-off");
    await page.getByRole("button", { name: "Turn On…" }).click();
    await page.getByText("The most tokens").waitFor();
    await page.locator(".quick-input-widget input[type=text]").fill("1,5");
    await page.getByText("Give a whole number").waitFor();
    await editor.answer("3,000,000");
    await row(".* of 3M tokens left").waitFor();
    await call("initiative/tick");
    await working.until;
    await row("Working: Add tests").waitFor();
  });

  it("holds a message while it is muted, and gathers a digest", async () => {
    const { page } = editor;
    const { press } = partsOf(editor);
    const { studio: reader } = framesOf(editor);
    await press(page.locator(".pane", { has: row("Working") }), "Mute Initiative");
    await row("Muted").waitFor();
    for (const text of ["One", "Two", "Three", "Four"]) await happen(text);
    await row("Muted, with 1 message held").waitFor();
    await page.getByRole("button", { name: "Initiative (3) Section" }).waitFor();
    await row("Digest, unread, 2 new").click();
    await reader.getByRole("heading", { name: "Three TODOs" }).waitFor();
    await reader.getByRole("heading", { name: "CI is slower" }).waitFor();
    await row("Digest, read").waitFor();
  });

  it("asks its question in a notification and in Needs You once it is unmuted, and takes a response", async () => {
    const { toast } = partsOf(editor);
    const { chat, studio: reader, button } = framesOf(editor);
    const { needs } = partsOf({ ...editor, chat });
    await row("Muted").click();
    await row("Muted").waitFor({ state: "detached" });
    await call("initiative/tick");
    await toast("shop: Is the old shop still in use?").waitFor();
    await row("Is the old shop").waitFor();
    await editor.screenshot("initiative-notification");
    await toast("old shop").getByRole("button", { name: "Answer" }).click();
    await editor.page.locator(".quick-input-message", { hasText: "Is the old shop" }).waitFor();
    await editor.page.keyboard.press("Escape");

    await editor.command("Tiller: Talk to Tiller");
    await chat.getByRole("article", { name: "Tiller asks about shop" }).locator("strong").waitFor();
    await needs.toggle();
    await needs.row("Is the", "Question").click();
    await button("Answer…").waitFor();
    await editor.screenshot("initiative-question");
    await button("Dismiss").click();
    await reader.getByRole("heading", { name: "You dismissed it" }).waitFor();
    await needs.row("Is the", "Question").waitFor({ state: "detached" });
    await showOnly(editor, "Initiative");
    await row("Digest, read").click();
  });

  it("shows what it has shared, with links to files and with markup as text", async () => {
    const { studio: reader } = framesOf(editor);
    await reader.getByRole("link", { name: "README.md" }).click();
    await editor.line("# Shop").waitFor();
    await row("An old lockfile, unread").click();
    await reader.locator("strong", { hasText: "two years" }).waitFor();
    await reader.getByText(MARKUP).waitFor();
    await row("An old lockfile, read").waitFor();
  });

  it("holds a message while the user types in a file", async () => {
    const { page, command } = editor;
    const { toast } = partsOf(editor);
    await editor.openFile("README.md");
    await editor.line("# Shop").click();
    await page.keyboard.type("Hi");
    // Its answer comes over the connection that has just told of the typing.
    await command("Tiller: Open Memory…");
    await toast("There are no memories yet").waitFor();
    await Promise.all([happen("Five"), typeUntilHeld(inFile, "A release")]);
  });

  it("has the user review an action that a crash has cut short", async () => {
    const { needs, choose } = partsOf({ ...editor, chat: framesOf(editor).chat });
    // The window opens the project again for a new server, which knows nothing of the typing.
    editor.git("commit", "--allow-empty", "--message", "Six");
    await daemon.kill();
    await row("Mark as Not Executed").waitFor();
    daemon = await connect(editor, "daemon");
    await editor.command("Tiller: Show What Needs You");
    await needs.row("Add tests", "Effect unknown").click();
    await editor.screenshot("initiative-review");
    await choose("Cancelled");
    await needs.row("Add tests", "Effect unknown").waitFor({ state: "detached" });
    await showOnly(editor, "Initiative");
    await call("initiative/tick");
    await row("Cancelled: Add tests").waitFor();
  });

  it("shares in the chat", async () => {
    const { chat } = framesOf(editor);
    await row("Shared: Another release").waitFor();

    await editor.showSidebar("chat");
    await chat.getByText("Version 3 is out.").waitFor();
    await editor.screenshot("initiative-chat");
  });

  it("holds a message while the user types in the chat, after they have denied a step", async () => {
    const { command } = editor;
    const { chat } = framesOf(editor);
    await command("Tiller: New Chat");
    await chat.getByRole("heading", { name: "What shall we work on?" }).waitFor();
    const composer = chat.getByRole("textbox", { name: "Message Tiller" });
    await composer.fill("Tidy up.");
    await composer.press("Enter");
    await chat.getByLabel("Note for the model").fill("That is wrong.");
    await chat.getByRole("button", { name: "Deny" }).click();
    await chat.getByText("Done.").first().waitFor();
    await composer.fill("/");
    await chat.getByRole("listbox", { name: "Suggestions" }).waitFor();
    await Promise.all([call("initiative/tick"), typeUntilHeld(inChat, "A third release")]);
    await showOnly(editor, "Initiative");
  });

  it("says why it has left a task out", async () => {
    const { studio: reader } = framesOf(editor);
    await happen("Seven");
    await row("Left out: Cover the cart").click();
    await row("Left out: Add tests has it.").click();
    await reader.getByText("The cart has no tests.").waitFor();
    await editor.screenshot("initiative-decision");
  });

  it("proposes a rule from the denied step, and evaluates it", async () => {
    const { row: rowIn, press } = partsOf(editor);
    const { studio: reader } = framesOf(editor);
    await addCases(editor);
    await row("Proposed a rule").waitFor();

    await showOnly(editor, "Memory");
    await press(rowIn("Memory", "New rule"), "Evaluate Proposal");
    await showOnly(editor, "Initiative");
    await row("Evaluating case 2 of 3").waitFor();
    await reader.getByRole("row", { name: "apples 0% 100% +100" }).waitFor();
    pears.open();
    await reader.getByRole("row", { name: "All 33% 100% +67" }).waitFor();
    await reader.getByRole("row", { name: "No case worse ✓ Passed" }).waitFor();
    await editor.screenshot("initiative-results");
    await editor.audit();
  });

  it("takes that rule through a trial to promotion, and back", async () => {
    const { studio: reader, button } = framesOf(editor);
    await row("Start a Trial").click();
    await row("On trial").waitFor();
    assert.equal(editor.exists(".tiller"), false);
    await button("Promote").click();
    await row("Promoted").waitFor();
    assert.equal(editor.readFile(".tiller/rules/right.md"), `${RULE}\n`);
    await button("Roll Back").click();
    await editor.dialogButton("Roll Back").click();
    await reader.getByRole("heading", { name: "Rolled back" }).waitFor();
    assert.equal(editor.exists(".tiller/rules/right.md"), false);
  });

  it("takes an answer from a suggestion's row", async () => {
    await partsOf(editor).press(row("An old lockfile"), "Answer…");
    await editor.answer("Leave it.");
    const { suggestions } = await call("initiative/get");
    assert.equal(suggestions.find(({ title }) => title === "An old lockfile").response.text, "Leave it.");
  });

  it("is turned off", async () => {
    const { command } = editor;
    await command("Tiller: Turn Off Initiative");
    await row("It is off").waitFor();
  });
});
