import assert from "node:assert/strict";
import { chmodSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { callTool, callTools, refuse, resultsOf, say, startTiller } from "../support/tiller";
import { attachBuffer, startWork } from "../support/work";
import { MODELS } from "../support/world";

const envelope = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const patch = (...lines) => ["apply_patch", { input: envelope(...lines) }];
const update = (path, from, to) => `*** Update File: ${path}\n@@\n-${from}\n+${to}`;
const editingTools = ({ tools }) => tools.filter((name) => /^(Edit|Write|apply_patch)$/.test(name));

describe("apply_patch", () => {
  it("is a custom tool for GPT, a function elsewhere, and gives way to Edit when the model is switched", async () => {
    await using app = await startTiller({
      files: { "a.txt": "1\n" },
      env: { TILLER_MODEL: MODELS.openai },
      model: [
        { ...callTools(patch(update("a.txt", 1, 2))), reasoning: "Patch it." },
        {
          ...callTool("Bash", { command: `apply_patch <<'EOF'\n${envelope(update("a.txt", 2, 3))}\nEOF\n` }),
          reasoning: "Again.",
        },
        say("Done."),
        callTools(patch(update("a.txt", 3, 4))),
        say("Done."),
        callTool("apply_patch", { patch: envelope(update("a.txt", 4, 5)) }),
        say("Done."),
        say("Done."),
      ],
    });
    const { sessionId, run } = await app.openSession({ permissionMode: "acceptEdits" });
    await run("go");
    for (const model of [MODELS.anthropic, "openai-chat/gpt-5.6-terra", MODELS.openai]) {
      await app.request("session/update", { sessionId, model });
      assert.equal((await run("go on")).error, undefined);
    }
    const { requests } = app.model;
    assert.equal(app.readFile("a.txt"), "5\n");
    assert.deepEqual(
      [0, 3, 5].map((index) => editingTools(requests[index])),
      [["apply_patch"], ["Edit", "Write"], ["apply_patch"]],
    );
    assert.equal(requests[0].body.tools.find(({ name }) => name === "apply_patch").type, "custom");
    const sentBack = requests[1].body.input.find(({ type }) => type === "custom_tool_call");
    assert.equal(sentBack.input, envelope(update("a.txt", 1, 2)));
    const asFunction = requests[5].body.tools.find((tool) => tool.function.name === "apply_patch");
    assert.deepEqual(asFunction.function.parameters.required, ["input"]);
  });

  it("is sent as a function to a gateway that rejects custom tools", async () => {
    await using app = await startTiller({
      env: { TILLER_MODEL: MODELS.openai },
      model: [refuse(400, "Invalid value: 'custom'. Supported values are: 'function'."), say("Done.")],
    });
    assert.equal((await (await app.openSession()).run("go")).error, undefined);
    assert.equal(app.model.requests[1].body.tools.find(({ name }) => name === "apply_patch").type, "function");
  });

  it("asks once with the whole diff, runs the hooks of Edit for each file, and is rewound whole", async () => {
    const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
    const files = { "a.txt": "a\n", "old.ps1": utf16("b\r\n"), "gone.bin": Buffer.from([0, 1]) };
    const hooks = { afterEdit: [{ toolName: "Edit|Write", command: 'echo "saw $(basename "$TILLER_FILE")"' }] };
    await using app = await startTiller({
      files,
      settings: { hooks },
      model: [
        callTools(
          patch(
            "*** Add File: docs/new.md\n+# New",
            update("a.txt", "a", "A"),
            "*** Update File: old.ps1\n*** Move to: bin/run.ps1\n@@\n-b\n+B",
            "*** Delete File: gone.bin",
          ),
          patch(update("a.txt", "A", "AA")),
        ),
        say("Done."),
      ],
    });
    chmodSync(app.path("old.ps1"), 0o750);
    const { sessionId, start } = await app.openSession();
    await start("go");
    const { diff, subject } = await app.answer("allow");
    assert.equal(subject, "docs/new.md, a.txt, old.ps1, bin/run.ps1, gone.bin");
    assert.match(
      diff.lines.join("\n"),
      /\+\+\+ docs\/new.md.*\+A\n--- old.ps1\n\+\+\+ bin\/run.ps1.*-b\r.*--- gone.bin/s,
    );
    await app.answer("allow");
    await app.nextEvent("turn.ended");
    assert.match(
      app.model.lastText(),
      /Moved old.ps1 to bin\/run.ps1 \(\+1 -1\). Deleted gone.bin.*new.md.*saw a.txt.*saw run/s,
    );
    assert.deepEqual([app.readFile("a.txt"), app.exists("old.ps1"), app.exists("gone.bin")], ["AA\n", false, false]);
    assert.deepEqual(readFileSync(app.path("bin/run.ps1")), utf16("B\r\n"));
    assert.equal(statSync(app.path("bin/run.ps1")).mode & 0o777, 0o750);

    const [{ checkpointId }] = (await app.request("checkpoint/list", { sessionId })).items;
    await app.request("checkpoint/restore", { checkpointId, scope: "files", confirm: true });
    for (const [name, content] of Object.entries(files))
      assert.deepEqual(readFileSync(app.path(name)), Buffer.from(content));
    assert.deepEqual([app.exists("docs/new.md"), app.exists("bin/run.ps1")], [false, false]);
  });

  it("asks again if any of its files changes while the card is open", async () => {
    await using app = await startTiller({
      files: { "a.txt": "a\n", "b.txt": "b\n" },
      model: [callTools(patch(update("a.txt", "a", "A"), update("b.txt", "b", "B"))), say("Done.")],
    });
    await (await app.openSession()).start("go");
    const { approvalId } = await app.nextEvent("approval.requested");
    app.writeFile("b.txt", "mine\nb\n");
    await app.request("approval/resolve", { approvalId, decision: "allow" });
    assert.match((await app.answer("allow")).reason, /changed after you allowed/);
    await app.nextEvent("turn.ended");
    assert.equal(app.readFile("b.txt"), "mine\nB\n");
  });

  it("changes nothing if one part is wrong, denied or would lose something", async () => {
    const first = update("a.txt", "a", "A");
    const refusals = [
      [patch(first, update("b.txt", "let total = 1", "x")), /for b.txt does not fit.*\n1\tlet total = 2/],
      [patch(first, update("locked/c.txt", "c", "C")), /^Denied. locked\/c.txt: The rule/],
      [patch(first, "*** Update File: b.txt\n*** Move to: locked/b.txt"), /^Denied/],
      [patch(first, "*** Add File: b.txt\n+x"), /b.txt already exists, and you have not read it/],
      [patch(first, "*** Update File: a.txt\n*** Move to: b.txt"), /b.txt already exists/],
      [patch(first, "*** Delete File: link.txt"), /link.txt is a link/],
      [patch(first, "*** Delete File: none.txt"), /none.txt does not exist/],
      [patch(first, "*** Add File: b.txt/inner.txt\n+x"), /b\.txt/],
    ];
    await using app = await startTiller({
      files: { "a.txt": "a\n", "b.txt": "let total = 2\n", "locked/c.txt": "c\n" },
      settings: { permissions: [{ toolName: "Write", pattern: "locked/**", behavior: "deny" }] },
      model: [callTools(...refusals.map(([call]) => call)), say("Done.")],
    });
    symlinkSync("b.txt", app.path("link.txt"));
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    const results = app.model.requests[1].messages.filter(({ role }) => role === "tool");
    for (const [index, [, reason]] of refusals.entries()) assert.match(results[index].text, reason);
    assert.deepEqual([app.readFile("a.txt"), app.readFile("b.txt")], ["a\n", "let total = 2\n"]);
  });

  it("changes an unsaved buffer along with the disk, and takes that back if the disk fails", async () => {
    await using app = await startWork({ files: { "a.txt": "a\n", "b.txt": "b\n" } });
    const buffer = await attachBuffer(app, { text: "a\ntyped\n" });
    await app.act(
      patch(update("a.txt", "a", "X"), "*** Add File: b.txt/inner.txt\n+x"),
      patch("*** Delete File: a.txt"),
    );
    assert.match(app.model.lastToolResult(), /unsaved edits/);
    assert.equal(buffer.text, "a\ntyped\n");
    await app.act(patch(update("a.txt", "a", "A"), update("b.txt", "b", "B")));
    assert.deepEqual([buffer.text, app.readFile("a.txt"), app.readFile("b.txt")], ["A\ntyped\n", "a\n", "B\n"]);
  });

  it("turns a mask back into its secret only in the secret's own file", async () => {
    const token = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
    const maskIn = ({ messages }) => /\[secret [^\]]+\]/.exec(messages.map(({ text }) => text).join())[0];
    await using app = await startTiller({
      files: { "a.txt": `key=${token}\n` },
      model: [
        callTool("Read", { file_path: "a.txt" }),
        (request) =>
          callTools(
            patch(update("a.txt", `key=${maskIn(request)}`, `token=${maskIn(request)}`)),
            patch(update("a.txt", "token=other", "x")),
            patch(`*** Add File: b.txt\n+${maskIn(request)}`),
          ),
        say("Done."),
      ],
    });
    await (await app.openSession({ permissionMode: "acceptEdits" })).run("go");
    assert.deepEqual([app.readFile("a.txt"), app.exists("b.txt")], [`token=${token}\n`, false]);
    assert.ok(!JSON.stringify(app.events).includes(token));
  });

  it("is only for an agent that may both edit and write", async () => {
    await using app = await startTiller({ env: { TILLER_MODEL: MODELS.openai }, model: () => say("Done.") });
    for (const limit of [{ tools: ["Edit"] }, { tools: ["Edit", "Write"] }, { disallowedTools: ["Write"] }])
      await (await app.openSession({ agent: { name: "helper", instructions: "Work.", ...limit } })).run("go");
    assert.deepEqual(app.model.requests.map(editingTools), [["Edit"], ["apply_patch"], ["Edit"]]);
  });

  it("follows a cd before a heredoc, and leaves a command that does more to the shell", async () => {
    const heredoc = `apply_patch <<"EOF"\n${envelope("*** Add File: a.txt\n+$HOME")}\nEOF`;
    await using app = await resultsOf(
      {},
      ["Bash", { command: `cd src && ${heredoc}` }],
      ["Bash", { command: `${heredoc}\necho after` }],
    );
    assert.equal(app.readFile("src/a.txt"), "$HOME\n");
    assert.match(app.results[1], /after/);

    app.model.follow([
      callTool("Bash", { command: "mkdir lib; cd lib" }),
      callTool("Bash", { command: heredoc }),
      say("Done."),
    ]);
    await app.run("again");
    assert.deepEqual([app.exists("lib/a.txt"), app.exists("a.txt")], [true, false]);
  });
});
