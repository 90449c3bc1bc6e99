import assert from "node:assert/strict";
import { showOnly } from "../support/editor/dashboard";
import { shareEditor } from "../support/editor/share";
import { byAgent, callTools, delegate, gate, inBackground, never, say } from "../support/model/script";
import { bash, write } from "../support/work";

describe("goals and agents, in the editor", () => {
  const editor = shareEditor({ files: { "a.txt": "a\n" }, env: { TILLER_PERMISSION_MODE: "acceptEdits" } });

  describe("a goal", () => {
    const claimed = gate();
    const fixing = gate();
    before(() =>
      editor.model.follow([
        say("All done!", { until: claimed.until }),
        {
          ...callTools(write("done", "yes\n"), write("test/new.test.js", "\n")),
          text: "The file is missing.",
          until: fixing.until,
        },
        say("Fixed now."),
      ]),
    );

    it("has its budget edited while the agent works", async () => {
      const { chat, button, sees } = editor;
      await editor.send("/goal Make the release file --check test -f done --turns 5");
      await sees("All done!");
      await button("Edit the goal").click();
      await chat.getByRole("spinbutton", { name: "Turns" }).fill("8");
      await editor.screenshot("goal-form");
      await editor.audit();
      await button("Save").click();
      await sees(/of 8/);
    });

    it("goes on when it is claimed too early, and can be paused and resumed", async () => {
      const { button, sees } = editor;
      claimed.open();
      await button("The check failed").click();
      await sees("Working · check failed");
      await button("Pause the goal").click();
      await button("Resume the goal").click();
      await sees("Goal resumed.");
      await editor.screenshot("goal");
    });

    it("is reached when its check passes, and names the tests that changed", async () => {
      const { sees } = editor;
      fixing.open();
      await sees("Reached · check passed");
      await sees("Changed tests: test/new.test.js");
      await editor.screenshot("goal-reached");
    });
  });

  describe("agents in the background", () => {
    const row = (label) => editor.page.getByRole("treeitem", { name: new RegExp(`^Part \\w+, ${label}`) });
    before(() =>
      editor.model.follow(
        byAgent({
          main: [
            callTools(inBackground("builder"), inBackground("scout", { subagent_type: "explorer" })),
            say("Two are at work."),
            say("The build is fine."),
            say("The scout is back."),
          ],
          builder: [callTools(delegate("tester")), say("Built and tested.")],
          tester: [callTools(bash("touch built")), say("Tested.")],
          scout: [callTools(["Glob", { pattern: "*" }]), say("Searching", { until: never }), say("It is in lib.")],
        }),
      ),
    );

    it("ask for approval from two levels down, and report", async () => {
      const { button, sees } = editor;
      await editor.send("Build it and look around.");
      await sees("The agent tester asks:");
      await sees("Two are at work.");
      await button("Show").click();
      await row("tester, Needs you").waitFor();
      await editor.screenshot("agents");
      await editor.showSidebar("chat");
      await button("Allow once").click();
      await sees("The build is fine.");
      assert.ok(editor.exists("built"));
    });

    it("are read, stopped and messaged one by one", async () => {
      const { button, sees } = editor;
      await showOnly(editor, "Agents");
      await row("scout").hover();
      await row("scout").getByRole("button", { name: "Stop Agent" }).click();
      await row("scout, Stopped").click();
      await sees("Do scout.");
      await button("Message this agent").click();
      await editor.answer("Try lib.");
      await sees("It is in lib.");
      await editor.screenshot("agent-transcript");
      await button("Back to chat").click();
      await sees("The scout is back.");
      await editor.screenshot("agents-done");
    });
  });
});
