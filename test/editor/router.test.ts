import assert from "node:assert/strict";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTool, callTools, gate, say } from "../support/model/script";
import { byRole, workerIdIn } from "../support/router";
import { write } from "../support/work";

const TASKS = {
  "Fix login": "Make the login accept capitals.",
  "Write changelog": "Add a changelog.",
  "Clean build": "Clear out the build folder.",
};
const CI_LOG = `login.test.js failed: **spaces** are not trimmed\n${"    at check (login.test.js:4)\n".repeat(9)}1 failing`;

describe("the one conversation, in the editor", () => {
  const fixing = gate();
  const scripts = {
    router: [
      callTools(...Object.entries(TASKS).map(([title, task]) => ["StartWorker", { title, task }])),
      say("Three workers are on it."),
      say("Only the clean-up waits for you."),
      (request) => callTool("Recall", { id: `worker:${workerIdIn(request, "fix-login")}` }),
      (request) => {
        assert.match(request.messages.findLast(({ role }) => role === "tool").text, /trims spaces/);
        return say(
          `CI failed once, and it is fixed. See [the diff](tiller://diff/${workerIdIn(request, "fix-login")}).`,
        );
      },
    ],
    "fix-login": [
      callTools(write("login.js", "name.toLowerCase();\n")),
      say("The login now takes **capitals**."),
      { ...callTools(write("login.js", "name.trim().toLowerCase();\n")), text: "Looking.", until: fixing.until },
      say("It trims spaces too now."),
    ],
    "write-changelog": [
      callTool("AskUserQuestion", {
        questions: [{ question: "Which version?", options: [{ label: "1.0" }, { label: "2.0" }] }],
      }),
      callTools(write("CHANGELOG.md", "# Changes\n")),
      say("The changelog is written."),
    ],
    "clean-build": [
      callTool("Bash", { command: "rm -rf build", outside_sandbox: true }),
      say("There was nothing to clear."),
    ],
  };
  const editor = shareEditor({ git: true, files: { "README.md": "# Shop\n" }, model: byRole(scripts) });

  it("starts three workers on branches of their own, and passes on a question and their reports", async () => {
    const { chat, button, sees } = editor;
    const { history, article: report } = partsOf(editor);
    await history.open();
    await history.row("Talk to Tiller").click();
    await sees("One conversation, many workers");
    await sees("Workers: Auto");
    await editor.screenshot("router-welcome");
    await editor.send("Fix the login, write a changelog, and clean the build.");
    await sees("Three workers are on it.");
    await report("Fix login").locator("strong", { hasText: "capitals" }).waitFor();
    await sees("2 requests from workers");
    await editor.screenshot("router-workers");
    await chat.getByRole("radio", { name: "2.0" }).check();
    await button("Answer").click();
    await report("Write changelog").waitFor();
    await history.open();
    await history.row("Clean build", "Needs you").waitFor();
    assert.equal(await history.row("Fix login").isVisible(), false, "a finished task is folded away");
    await history.page.getByText("Other tasks (2)").click();
    await history.row("Fix login", "Not applied").waitFor();
    await editor.screenshot("history-tasks");
    const branches = editor.git("worktree", "list", "--porcelain").match(/(?<=^branch refs\/heads\/)(?!main$).*/gm);
    assert.equal(branches.length, 3);
    assert.equal(editor.git("status", "--porcelain"), "");
    await history.close();
  });

  it("holds up neither the user nor the Router for a worker's approval", async () => {
    const { sees } = editor;
    await editor.send("What is left?");
    await sees("Only the clean-up waits for you.");
    await editor.screenshot("router-approval");
    await editor.audit();
  });

  it("lists what workers need when the user is in another chat", async () => {
    const { page, button } = editor;
    const { needs, press, toast, article: report } = partsOf(editor);
    const toasts = toast("wants to");
    assert.equal(await toasts.count(), 0);
    await editor.command("Tiller: New Chat");
    await toasts.getByText("The worker “Clean build”").waitFor();
    await needs.toggle();
    await needs.row("Clean build", "Approval").waitFor();
    await needs.row("Write changelog", "Review").waitFor();
    assert.equal(await needs.rows().count(), 3);
    await page.locator(".activitybar .badge-content", { hasText: /^3$/ }).waitFor();
    await editor.screenshot("needs-you");
    assert.equal(await toasts.count(), 1);
    await toasts.getByRole("button", { name: "Show" }).click();
    await button("Allow once").click();
    await report("Clean build").getByText("There was nothing to clear.").waitFor();
    // The rows below it move up, away from the pointer.
    await needs.row("Clean build").waitFor({ state: "detached" });
    await press(needs.row("Write changelog", "Review"), "Dismiss");
    await needs.row("Write changelog").waitFor({ state: "detached" });
    await needs.toggle();
  });

  it("has a worker fix its CI failure without the Router", async () => {
    const { chat, button, sees } = editor;
    const { article: report } = partsOf(editor);
    const routerRequests = () => editor.model.requests.filter(({ tools }) => tools.includes("StartWorker")).length;
    const asked = routerRequests();
    await button("Open Fix login").click();
    const thread = `branch:${await chat.locator(".status-line .place").innerText()}`;
    assert.equal((await editor.cli("trigger", "--source", "ci", "--thread", thread, CI_LOG)).code, 0);
    const trigger = chat.getByRole("article", { name: "Trigger from ci" });
    await trigger.getByText("**spaces**").waitFor();
    await sees("Looking.");
    await editor.screenshot("worker-trigger");
    assert.doesNotMatch(await trigger.innerText(), /1 failing/);
    await button("Show all").click();
    await trigger.getByText("1 failing").waitFor();
    fixing.open();
    await button("Back to Tiller").click();
    await report("Fix login").getByText("Done, after a trigger from ci").waitFor();
    assert.equal(routerRequests(), asked);
  });

  it("recalls that fix with its diff", async () => {
    const { page, chat } = editor;
    await editor.send("How did that fix go?");
    await chat.getByRole("link", { name: "the diff" }).waitFor();
    await editor.screenshot("router-recall");
    assert.equal(await chat.getByRole("button", { name: /Fork|Rewind/ }).count(), 0);
    await chat.getByRole("link", { name: "the diff" }).click();
    await page.locator(".monaco-diff-editor .modified .view-line", { hasText: "trim()" }).waitFor();
    await editor.screenshot("worker-review");
  });
});
