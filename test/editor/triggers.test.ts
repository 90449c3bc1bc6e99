import assert from "node:assert/strict";
import { framesOf } from "../support/editor/agents-page";
import { showOnly } from "../support/editor/dashboard";
import { partsOf } from "../support/editor/parts";
import { shareEditor } from "../support/editor/share";
import { callTool, say } from "../support/model/script";
import { byRole, textOf, workerIdIn } from "../support/router";

const LINT = { label: "lint", type: "shell", command: "test", args: ["-f", "${workspaceFolder}/no such"] };

describe("triggers and the Watchdog, in the editor", () => {
  const scripts = {
    dispatch: [
      (request) => {
        assert.match(textOf(request), /"lint" failed with exit code 1\.\n\$ test -f '\.\/no such'/);
        return callTool("StartWorker", { title: "Fix lint", task: "Find out why lint fails." });
      },
      say("Lint needs a fix."),
      say("A flaky test needs no work."),
    ],
    "fix-lint": (request) =>
      textOf(request).includes("The nightly build broke")
        ? say("That is not about lint.")
        : textOf(request).includes("Give up")
          ? say("I have given up.")
          : // A round before each reply lets the Watchdog act before the turn's own check for loops does.
            editor
              .cli("call", "watchdog/tick", "{}", "--attach")
              .then(() => callTool("Read", { file_path: "README.md" })),
    watchdog: [
      (request) => say(`[The lint worker](tiller://session/${workerIdIn(request, "fix-lint")}) read one file.`),
      (request) => callTool("Resume", { session: workerIdIn(request, "fix-lint"), message: "Give up." }),
      say("It goes on."),
    ],
  };
  const editor = shareEditor({
    git: true,
    files: {
      "README.md": "# Shop\n",
      ".vscode/tasks.json": JSON.stringify({ version: "2.0.0", tasks: [{ ...LINT, problemMatcher: [] }] }),
    },
    settings: {
      watchdog: { intervalSeconds: 0.2 },
      triggers: { sources: { ci: { permissionMode: "plan", ignore: [{ text: "*flaky*" }] } } },
    },
    model: byRole(scripts),
  });
  const ci = (text) => editor.cli("trigger", "--source", "ci", "--thread", "nightly", text);

  it("has nothing to report at first", async () => {
    const { sees, command } = editor;
    await command("Tiller: Ask the Watchdog");
    await sees("The Watchdog has found nothing");
  });

  const field = (name) => framesOf(editor).studio.getByRole("textbox", { name });
  const sources = () => JSON.parse(editor.readFile(`${editor.home}/settings.json`)).triggers.sources;

  it("adds failed tasks and a schedule as sources, checking the schedule as it is typed", async () => {
    const { row } = partsOf(editor);
    const { studio: form, button } = framesOf(editor);
    await showOnly(editor, "Triggers");
    await editor.command("Tiller: Add Trigger Source…");
    await form.getByLabel("Kind").selectOption("Failed editor tasks");
    await button("Save").click();
    await row("Triggers", "tasks, ").waitFor();
    assert.deepEqual(sources().tasks, { kind: "editorTasks", project: editor.project });

    await editor.command("Tiller: Add Trigger Source…");
    await field("Cron expression").fill("0 25 * * 1");
    await form.getByRole("status").getByText("is not a cron expression").waitFor();
    await form.getByLabel("Repeat").selectOption("Mondays at 9:00");
    await form
      .getByRole("status")
      .getByText(/^Next: Mon, .*9:00/)
      .waitFor();
    await field("What should Tiller do then?").fill("Update the dependencies.\nThen test.");
    await field("Name").fill("CI");
    await button("Save").click();
    await form.getByRole("alert").getByText('There is a source "CI" already').waitFor();
    await editor.screenshot("source-form");
    await editor.audit();
    await editor.command("View: Close All Editors");
    await editor.command("Tiller: Add Trigger Source…");
    await field("Name").fill("schedule");
    await button("Save").click();
    await row("Triggers", "schedule, Next: ").waitFor();
    await row("Triggers", "Update the dependencies").waitFor();
    assert.equal(sources().schedule.cron, "0 9 * * 1");
  });

  it("pauses a source while it is being edited, and resumes it", async () => {
    const { row, press } = partsOf(editor);
    await press(row("Triggers", "schedule, "), "Edit Trigger Source");
    assert.equal(await field("What should Tiller do then?").inputValue(), "Update the dependencies.\nThen test.");
    await press(row("Triggers", "schedule, "), "Pause Trigger Source");
    await row("Triggers", "schedule, Paused").waitFor();
    await field("What should Tiller do then?").fill("Run npm audit.");
    await editor.screenshot("trigger-sources");
    await framesOf(editor).button("Save").click();
    await row("Triggers", "Run npm audit").waitFor();
    await press(row("Triggers", "schedule, Paused"), "Resume Trigger Source");
    await row("Triggers", "schedule, Next: ").waitFor();
  });

  it("routes a failed task to a worker, which the Watchdog pauses when it loops", async () => {
    const { sees, command } = editor;
    const { needs, choose, article } = partsOf(editor);
    await command("Tiller: Talk to Tiller");
    await command("Tasks: Run Task");
    await choose("lint");
    await sees("For a trigger from tasks");
    await article("Fix lint").getByText("Paused by the Watchdog").waitFor();
    await needs.toggle();
    await needs.row("Fix lint", "Stuck").waitFor();
    await editor.screenshot("router-paused");
    await needs.row("Fix lint", "Stuck").click();
    await needs.toggle();
    await article("From the Watchdog").waitFor();
    await article("The Watchdog paused this session").waitFor();
    await sees("Send a message to resume.");
    await editor.screenshot("worker-paused");
  });

  it("asks the Watchdog what went wrong, and lets the worker go on", async () => {
    const { chat, button, sees } = editor;
    const { article } = partsOf(editor);
    await button("Ask the Watchdog").click();
    await article("The Watchdog nudged “Fix lint”").waitFor();
    await editor.send("What went wrong?");
    await sees("read one file.");
    await editor.send("Have it give up.");
    await article("The Watchdog resumed “Fix lint”").waitFor();
    await sees("It goes on.");
    await editor.screenshot("watchdog");
    await chat.getByRole("link", { name: "The lint worker" }).click();
    await sees("I have given up.");
    assert.equal(await button("Ask the Watchdog").count(), 0);
  });

  it("shows each trigger's fate, and releases one that was ignored", async () => {
    const { page } = editor;
    const { row, press } = partsOf(editor);
    await showOnly(editor, "Triggers");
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
  });

  it("delivers a thread to the session that follows it, in a narrowed mode", async () => {
    const { sees, command } = editor;
    const { row, choose, toast } = partsOf(editor);
    await command("Tiller: Follow Thread in This Session…");
    await choose("nightly");
    await toast("now follows nightly").waitFor();
    await ci("The nightly build broke");
    await row("Triggers", "ci, Delivered").waitFor();
    await editor.showSidebar("chat");
    await sees("That is not about lint.");
    await sees("A trigger has limited the mode to “Plan”");
    await editor.screenshot("worker-narrowed");
    await command("Tiller: Unfollow Thread…");
    await choose("nightly");
    await toast("no longer follows nightly").waitFor();
  });

  it("removes a source", async () => {
    const { row, press } = partsOf(editor);
    await showOnly(editor, "Triggers");
    await press(row("Triggers", "tasks, (?!Routed)"), "Remove Trigger Source");
    await editor.dialogButton("Remove").click();
    await row("Triggers", "tasks, (?!Routed)").waitFor({ state: "detached" });
    assert.deepEqual(Object.keys(sources()), ["ci", "schedule"]);
  });
});
