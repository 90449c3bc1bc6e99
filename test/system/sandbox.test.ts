// These need bubblewrap on Linux, so they are not part of `npm test`.

import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { serve } from "../support/samples";
import { callTool, callTools, say, startTiller } from "../support/tiller";

const bash = (command, more = {}) => ["Bash", { command, ...more }];

describe("the sandbox", () => {
  it("runs a confined command unasked, and confines it", async () => {
    let visits = 0;
    using site = await serve((_, response) => response.end(String(++visits)));
    const attempts = [
      "echo x > .git/hooks/pre-commit",
      "sh write-locked.sh",
      `node -e "fetch('${site.url}').then(() => 0, () => process.exit(1))"`,
    ];
    await using app = await startTiller({
      git: true,
      files: {
        ".env": "hush",
        "locked/a": "kept",
        "write-rules.sh": "mkdir -p .tiller && echo {} > .tiller/settings.json",
        "write-locked.sh": "echo x > locked/a",
      },
      settings: { sandbox: true, permissions: [{ toolName: "Edit", pattern: "locked/**", behavior: "deny" }] },
      model: [
        callTools(
          bash('echo "it\'s $(mktemp >/dev/null && echo made)!" > inside.txt'),
          bash("grep -r hush . ; true"),
          bash("echo x > ../outside.txt; echo x > door/outside.txt; sh write-rules.sh"),
          ...attempts.map((command) => bash(command)),
        ),
        say("Done."),
      ],
    });
    symlinkSync(app.base, app.path("door"));
    const before = readdirSync(app.project);
    await (await app.openSession()).run("go");

    assert.deepEqual(
      app.events.filter(({ type }) => type === "tool.finished").map(({ status }) => status),
      ["ok", "ok", "ok", ...attempts.map(() => "error")],
    );
    assert.deepEqual(
      [app.readFile("inside.txt"), app.exists("../outside.txt"), app.readFile("locked/a"), visits],
      ["it's made!\n", false, "kept", 0],
    );
    assert.doesNotMatch(app.model.lastText(), /:hush/);
    assert.deepEqual(readdirSync(app.project), [...before, "inside.txt"].sort());
  });

  it("asks for a command that leaves it, and cleans up after one that is stopped", async () => {
    await using app = await startTiller({
      settings: { sandbox: true },
      model: [
        callTool("Bash", { command: "echo x > ../outside.txt", outside_sandbox: true }),
        callTool("Bash", { command: "echo waiting; sleep 600" }),
      ],
    });
    const { sessionId, start } = await app.openSession();
    await start("go");
    assert.match((await app.answer("allow")).reason, /outside the sandbox/);
    await app.nextDelta(({ text }) => text.includes("waiting"));
    await app.request("turn/cancel", { sessionId });
    await app.nextEvent("turn.ended");
    assert.deepEqual([app.exists("../outside.txt"), readdirSync(app.project)], [true, []]);
  });
});
