import assert from "node:assert/strict";
import { openEditor } from "../support/editor/editor";
import { partsOf } from "../support/editor/parts";
import { callTool, callTools, gate, say } from "../support/model/script";
import { bash, write } from "../support/work";

const TASKS = {
  "Fix login": "Make the login accept capitals.",
  "Write changelog": "Add a changelog.",
  "Clean build": "Clear out the build folder.",
};
const CI_LOG = `login.test.js failed: **spaces** are not trimmed\n${"    at check (login.test.js:4)\n".repeat(9)}1 failing`;
const LINT = { label: "lint", type: "shell", command: "test", args: ["-f", "${workspaceFolder}/no such"] };

const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const idIn = (request, start) => new RegExp(`${start}-[0-9a-f]{4}`).exec(textOf(request))[0];

/** Scripts for the Router, its dispatches and the Watchdog, and for each worker by its title in `tasks`. */
function byRole(scripts, tasks) {
  return (request) => {
    const { tools, messages } = request;
    const roles = { StopWorker: "router", StartWorker: "dispatch", RecentActivity: "watchdog" };
    const name =
      Object.entries(roles).find(([tool]) => tools.includes(tool))?.[1] ??
      Object.keys(tasks).find((title) => textOf(request).includes(tasks[title]));
    const step = Array.isArray(scripts[name]) ? scripts[name].shift() : scripts[name];
    assert.ok(step, `a request of ${name} is past the end of its script: ${messages.at(-1).text}`);
    return typeof step === "function" ? step(request) : step;
  };
}

describe("the one conversation, in the editor", () => {
  it("starts three workers, has one fix its CI failure unrouted, and recalls that fix with its diff", async () => {
    const fixing = gate();
    const scripts = {
      router: [
        callTools(...Object.entries(TASKS).map(([title, task]) => ["StartWorker", { title, task }])),
        say("Three workers are on it."),
        say("Only the clean-up waits for you."),
        (request) => callTool("Recall", { id: `worker:${idIn(request, "fix-login")}` }),
        (request) => {
          assert.match(request.messages.findLast(({ role }) => role === "tool").text, /trims spaces/);
          return say(`CI failed once, and it is fixed. See [the diff](tiller://diff/${idIn(request, "fix-login")}).`);
        },
      ],
      "Fix login": [
        callTools(write("login.js", "name.toLowerCase();\n")),
        say("The login now takes **capitals**."),
        { ...callTools(write("login.js", "name.trim().toLowerCase();\n")), text: "Looking.", until: fixing.until },
        say("It trims spaces too now."),
      ],
      "Write changelog": [
        callTool("AskUserQuestion", {
          questions: [{ question: "Which version?", options: [{ label: "1.0" }, { label: "2.0" }] }],
        }),
        callTools(write("CHANGELOG.md", "# Changes\n")),
        say("The changelog is written."),
      ],
      "Clean build": [callTools(bash("rm -rf build")), say("There was nothing to clear.")],
    };
    await using editor = await openEditor({
      git: true,
      files: { "README.md": "# Shop\n" },
      model: byRole(scripts, TASKS),
    });
    const { page, chat, button, sees } = editor;
    const { rows, row, toggle, press, toast, article: report } = partsOf(editor);
    const routerRequests = () => editor.model.requests.filter(({ tools }) => tools.includes("StartWorker")).length;

    await toggle("Sessions");
    await row("Sessions", "Tiller").click();
    await sees("One conversation, many workers");
    await sees("Workers: Edit");
    await editor.screenshot("router-welcome");
    await editor.send("Fix the login, write a changelog, and clean the build.");
    await sees("Three workers are on it.");
    await report("Fix login").locator("strong", { hasText: "capitals" }).waitFor();
    await sees("2 requests from workers");
    await row("Sessions", "Write changelog, Needs you").waitFor();
    await editor.screenshot("router-workers");
    await chat.getByRole("radio", { name: "2.0" }).check();
    await button("Answer").click();
    await report("Write changelog").waitFor();
    await row("Sessions", "Clean build, Needs you").waitFor();
    const branches = editor.git("worktree", "list", "--porcelain").match(/(?<=^branch refs\/heads\/)(?!main$).*/gm);
    assert.equal(branches.length, 3);
    assert.equal(editor.git("status", "--porcelain"), "");
    await toggle("Sessions");

    // A worker's approval holds up neither the user nor the Router.
    await editor.send("What is left?");
    await sees("Only the clean-up waits for you.");
    await editor.screenshot("router-approval");
    await editor.audit();
    const toasts = toast("wants to");
    assert.equal(await toasts.count(), 0);
    await editor.command("Tiller: New Chat");
    await toasts.getByText("The worker “Clean build”").waitFor();
    await toggle("Needs You");
    await row("Needs You", "Clean build, Approval").waitFor();
    await row("Needs You", "Write changelog, Review").waitFor();
    assert.equal(await rows("Needs You").count(), 3);
    await page.locator(".activitybar .badge-content", { hasText: /^3$/ }).waitFor();
    await editor.screenshot("needs-you");
    assert.equal(await toasts.count(), 1);
    await toasts.getByRole("button", { name: "Show" }).click();
    await button("Allow once").click();
    await report("Clean build").getByText("There was nothing to clear.").waitFor();
    // The rows below it move up, away from the pointer.
    await row("Needs You", "Clean build").waitFor({ state: "detached" });
    await press(row("Needs You", "Write changelog, Review"), "Dismiss");
    await row("Needs You", "Write changelog").waitFor({ state: "detached" });
    await toggle("Needs You");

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

    await editor.send("How did that fix go?");
    await chat.getByRole("link", { name: "the diff" }).waitFor();
    await editor.screenshot("router-recall");
    assert.equal(await chat.getByRole("button", { name: /Fork|Rewind/ }).count(), 0);
    await chat.getByRole("link", { name: "the diff" }).click();
    await page.locator(".monaco-diff-editor .modified .view-line", { hasText: "trim()" }).waitFor();
    await editor.screenshot("worker-review");
  });

  it("routes a failed task, has the Watchdog pause its looping worker, and shows each trigger's fate", async () => {
    const tasks = { "Fix lint": "Find out why lint fails." };
    const scripts = {
      dispatch: [
        (request) => {
          assert.match(textOf(request), /"lint" failed with exit code 1\.\n\$ test -f '\.\/no such'/);
          return callTool("StartWorker", { title: "Fix lint", task: tasks["Fix lint"] });
        },
        say("Lint needs a fix."),
        say("A flaky test needs no work."),
      ],
      "Fix lint": (request) =>
        textOf(request).includes("The nightly build broke")
          ? say("That is not about lint.")
          : textOf(request).includes("Give up")
            ? say("I have given up.")
            : // A round before each reply lets the Watchdog act before the turn's own check for loops does.
              editor
                .cli("call", "watchdog/tick", "{}", "--attach")
                .then(() => callTool("Read", { file_path: "README.md" })),
      watchdog: [(request) => say(`[The lint worker](tiller://session/${idIn(request, "fix-lint")}) read one file.`)],
    };
    await using editor = await openEditor({
      git: true,
      files: {
        "README.md": "# Shop\n",
        ".vscode/tasks.json": JSON.stringify({ version: "2.0.0", tasks: [{ ...LINT, problemMatcher: [] }] }),
      },
      settings: {
        watchdog: { intervalSeconds: 0.2 },
        triggers: { sources: { ci: { permissionMode: "plan", ignore: [{ text: "*flaky*" }] } } },
      },
      model: byRole(scripts, tasks),
    });
    const { page, chat, button, sees, command } = editor;
    const { row, toggle, press, choose, toast, article } = partsOf(editor);
    const ci = (text) => editor.cli("trigger", "--source", "ci", "--thread", "nightly", text);

    await command("Tiller: Ask the Watchdog");
    await sees("The Watchdog has found nothing");
    await command("Tiller: Add Trigger Source…");
    await choose("Failed editor tasks");
    await editor.answer("tasks");
    await row("Triggers", "tasks, ").waitFor();
    await command("Tiller: Add Trigger Source…");
    await choose("Schedule");
    await page.getByText("A name for it.").first().waitFor();
    await page.keyboard.press("Enter");
    await page.getByText("Mondays at 9:00").waitFor();
    await editor.screenshot("schedule-presets");
    await choose("Mondays at 9:00");
    await page.getByText("What should Tiller do then?").first().waitFor();
    await editor.answer("Update the dependencies.");
    await row("Triggers", "schedule, ").waitFor();
    assert.match(editor.readFile(`${editor.home}/settings.json`), /"cron": "0 9 \* \* 1"/);
    await editor.screenshot("trigger-sources");
    await toggle("Triggers");
    await command("Tiller: Talk to Tiller");
    await command("Tasks: Run Task");
    await choose("lint");
    await sees("For a trigger from tasks");
    await article("Fix lint").getByText("Paused by the Watchdog").waitFor();
    await toggle("Needs You");
    await row("Needs You", "Fix lint, Stuck").waitFor();
    await editor.screenshot("router-paused");
    await row("Needs You", "Fix lint, Stuck").click();
    await toggle("Needs You");
    await article("From the Watchdog").waitFor();
    await article("The Watchdog paused this session").waitFor();
    await editor.screenshot("worker-paused");
    await button("Ask the Watchdog").click();
    await article("The Watchdog nudged “Fix lint”").waitFor();
    await editor.send("What went wrong?");
    await sees("read one file.");
    await editor.screenshot("watchdog");
    await chat.getByRole("link", { name: "The lint worker" }).click();
    await sees("Send a message to go on.");
    await editor.send("Give up.");
    await sees("I have given up.");
    assert.equal(await button("Ask the Watchdog").count(), 0);

    await toggle("Triggers");
    await row("Triggers", "Sources").click();
    await row("Triggers", "tasks, Routed").waitFor();
    await ci("A flaky test failed");
    await row("Triggers", "ci, Ignored").click();
    await row("Triggers", "The source ignores").waitFor();
    await row("Triggers", "Read it").click();
    await page.locator(".editor-instance .view-line", { hasText: /Thread:\snightly/ }).waitFor();
    await editor.screenshot("triggers");
    await press(row("Triggers", "ci, Ignored"), "Release Trigger");
    await row("Triggers", "A flaky test needs no work.").waitFor();
    await row("Triggers", "ci, Declined").waitFor();

    await command("Tiller: Follow Thread in This Session…");
    await choose("nightly");
    await toast("now follows nightly").waitFor();
    await ci("The nightly build broke");
    await row("Triggers", "ci, Delivered").waitFor();
    await sees("That is not about lint.");
    await sees("A trigger has narrowed the mode to “Plan”");
    await editor.screenshot("worker-narrowed");
    await command("Tiller: Unfollow Thread…");
    await choose("nightly");
    await toast("no longer follows nightly").waitFor();

    await row("Triggers", "Sources").click();
    await press(row("Triggers", "tasks, (?!Routed)"), "Remove Trigger Source");
    await editor.dialogButton("Remove").click();
    await row("Triggers", "tasks, (?!Routed)").waitFor({ state: "detached" });
    const { triggers } = JSON.parse(editor.readFile(`${editor.home}/settings.json`));
    assert.deepEqual(Object.keys(triggers.sources), ["ci", "schedule"]);
  });
});
