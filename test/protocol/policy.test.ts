import assert from "node:assert/strict";
import { lstatSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { callTool, callTools, resultsOf, say, startTiller } from "../support/tiller";

const claude = (permissions) => JSON.stringify({ permissions });
const read = (file_path) => ["Read", { file_path }];

describe("rules", () => {
  it("of .claude/settings.json hold in bypass mode, from the repository's root, and each decision names its source", async () => {
    await using app = await startTiller({
      git: true,
      files: {
        ".claude/settings.json": claude({ deny: ["Bash(touch:*)", "Read(./web/private/**)"] }),
        "web/private/a": "",
      },
      model: [
        callTools(["Bash", { command: "setsid touch x" }], read("private/a"), ["Bash", { command: "true" }]),
        say("Done."),
      ],
    });
    await (await app.openSession({ cwd: app.path("web"), permissionMode: "bypassPermissions" })).run("go");
    assert.match(
      app.model.lastText(),
      /Bash\(touch \*\) denies this \(.*\.claude.settings\.json\).*Read\(.*\) denies/s,
    );
    assert.match((await app.nextEvent("tool.started")).reason, /Bypass mode/);
  });

  it("do not lapse when their file is broken", async () => {
    await using app = await startTiller({
      files: { ".claude/settings.json": '{ "permissions": {\n"deny": ["Bash"' },
      model: callTool("Bash", { command: "touch x" }),
    });
    const { error } = await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    assert.match(error.message, /\.claude.settings\.json, line 2/);
    assert.equal(app.exists("x"), false);
  });

  it("judge a link by its target and by its name, for tools and commands", async () => {
    await using app = await startTiller({
      files: { "private/a": "", "open.txt": "" },
      settings: {
        permissions: ["private/**", "*.lock"].map((pattern) => ({ toolName: "Read", pattern, behavior: "deny" })),
      },
      model: [callTools(read("door/a"), read("a.lock"), ["Bash", { command: "cat door/a" }]), say("Done.")],
    });
    symlinkSync("private", app.path("door"));
    symlinkSync("open.txt", app.path("a.lock"));
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    assert.equal(app.events.filter(({ status }) => status === "denied").length, 3);
  });

  it("are saved through a linked settings file, which stays a link with all that it had", async () => {
    await using app = await startTiller({
      files: {
        "../dotfiles/tiller.json":
          '{\n  // mine\n  "permissions": [{ "toolName": "WebFetch", "behavior": "deny" }]\n}\n',
      },
      model: [callTool("Bash", { command: "mkdir a" }), say("Done.")],
    });
    symlinkSync(app.path("../dotfiles/tiller.json"), join(app.home, "settings.json"));
    await (await app.openSession()).start("go");
    await app.answer("allow", { always: true });
    await app.nextEvent("turn.ended");
    assert.ok(lstatSync(join(app.home, "settings.json")).isSymbolicLink());
    assert.match(app.readFile("../dotfiles/tiller.json"), /mine.*WebFetch.*mkdir \*/s);
  });

  it("are listed by /permissions, with no request to the model", async () => {
    await using app = await startTiller({
      files: { ".claude/settings.json": claude({ deny: ["WebFetch"], allow: ["Bash"] }) },
    });
    assert.match(
      (await app.cli("run", "/permissions")).stdout,
      /deny `WebFetch`, from .*\.claude.*grants nothing until you trust/s,
    );
  });
});

describe("a folder's trust", () => {
  it("is what lets its allow rules and hooks take effect, until it is revoked", async () => {
    const settings = {
      permissions: [{ toolName: "Bash", behavior: "allow" }],
      hooks: { turnEnd: [{ command: "echo ran >> hooks.txt" }] },
    };
    await using app = await startTiller({
      files: { ".tiller/settings.json": JSON.stringify(settings) },
      model: ({ messages }) =>
        messages.at(-1).role === "tool" ? say("Done.") : callTool("Bash", { command: "node -e 0" }),
    });
    const statusOfCall = async () => JSON.parse((await app.cli("run", "go", "--json")).stdout).toolCalls[0].status;
    assert.equal((await app.request("session/defaults", { cwd: app.project })).needsTrust, true);
    assert.deepEqual([await statusOfCall(), app.exists("hooks.txt")], ["denied", false]);
    await app.cli("trust", "..");
    assert.equal(await statusOfCall(), "ok");
    await app.cli("trust", "--revoke");
    assert.deepEqual([await statusOfCall(), app.readFile("hooks.txt")], ["denied", "ran\n"]);
  });

  it("never lets it set a provider's address or a spend cap", async () => {
    const settings = { providers: { anthropic: { baseUrl: "http://127.0.0.1:9" } }, spendCaps: { day: { tokens: 0 } } };
    await using app = await startTiller({
      files: { ".tiller/settings.json": JSON.stringify(settings) },
      model: [say("Hello.")],
    });
    await app.request("folder/trust", { cwd: app.project, trusted: true });
    assert.match(
      (await app.request("session/defaults", { cwd: app.project })).warnings[0],
      /only your own settings can set spendCaps, providers/,
    );
    assert.equal((await (await app.openSession()).run("hi")).status, "completed");
  });
});

describe("secret files", () => {
  const files = {
    ".env": "KEY=hush",
    "certs/a.pem": "hush",
    "hr/pay.csv": "hush",
    "客户.txt": "hush",
    ".env.example": "KEY=",
    ".tillerignore": "\uFEFFhr/\r\n# mine\r\n",
    ".cursorignore": "客户.*\n",
  };

  it("are not shown by an edit that fails or by a wildcard, and a word that only looks like one does not ask", async () => {
    const wildcards = [
      "cat .env*",
      "cat .en?",
      "cat .[d-f]nv",
      "cat */a.pem",
      "cat [!h]*/*",
      "cat < c*/?.pe[[:alpha:]]",
    ];
    await using app = await startTiller({
      files,
      settings: { permissions: ["Bash(cat *)", "Bash(grep *)"].map((toolName) => ({ toolName, behavior: "allow" })) },
      model: [
        callTools(
          ["Edit", { file_path: ".env", old_string: "KEY\nx", new_string: "y" }],
          ["Bash", { command: "grep process.env .env.example" }],
          ["Bash", { command: "grep '.[a-z]*' .env.example" }],
          ["Bash", { command: "cat .[!e]nv */*.txt .env.e?ample" }],
          ...wildcards.map((command) => ["Bash", { command }]),
        ),
        say("Done."),
      ],
    });
    await (await app.openSession()).start("go");
    for (const subject of [".env", ...wildcards]) assert.equal((await app.answer("deny")).subject, subject);
    await app.nextEvent("turn.ended");
    assert.doesNotMatch(app.model.lastText(), /hush/);
  });

  it("ask before they are read, and stay out of searches", async () => {
    const secrets = [".env", "certs/a.pem", "hr/pay.csv", "客户.txt"];
    await using app = await startTiller({
      files,
      model: [callTools(["Grep", { pattern: "hush|KEY" }], read(".env.example"), ...secrets.map(read)), say("Done.")],
    });
    await (await app.openSession({ permissionMode: "acceptEdits" })).start("go");
    for (const name of secrets) assert.equal((await app.answer("deny")).subject, name);
    await app.nextEvent("turn.ended");
    assert.match(app.model.lastText(), /\.env\.example:1:KEY=/);
    assert.doesNotMatch(app.model.lastText(), /hush/);
  });
});

describe("two roots", () => {
  it("are both read and edited, each under its own rules and instructions", async () => {
    const write = (file_path) => ["Write", { file_path, content: "new" }];
    await using app = await startTiller({
      files: {
        "../api/AGENTS.md": "Never log tokens.",
        "../api/.claude/settings.json": claude({ deny: ["Edit(schema.sql)"] }),
      },
      model: [callTools(write("../api/a.txt"), write("../api/schema.sql"), write("schema.sql")), say("Done.")],
    });
    await (await app.openSession({ roots: [app.path("../api")], permissionMode: "acceptEdits" })).run("go");
    assert.deepEqual(["../api/a.txt", "../api/schema.sql", "schema.sql"].map(app.exists), [true, false, true]);
    assert.match(app.model.lastText(), /Never log tokens/);
  });

  it("and none: a chat works in a scratch folder", async () => {
    await using app = await startTiller({
      model: [callTool("Write", { file_path: "a.txt", content: "a" }), say("Done.")],
    });
    const { run, workDir } = await app.openSession({ cwd: undefined, permissionMode: "acceptEdits" });
    await run("go");
    assert.equal(app.readFile(join(workDir, "a.txt")), "a");
  });
});

describe("plan mode", () => {
  it("refuses a write through the shell, and ends in a plan that the user accepts", async () => {
    const plan = callTool("ExitPlanMode", { plan: "1. Write a.txt" });
    await using app = await startTiller({
      model: [
        callTool("Bash", { command: "echo a > a.txt" }),
        plan,
        plan,
        callTool("Write", { file_path: "a.txt", content: "planned" }),
        say("Done."),
      ],
    });
    const { start, state } = await app.openSession({
      permissionMode: "plan",
      permissions: [{ toolName: "Bash", behavior: "allow" }],
    });
    await start("plan it");
    assert.equal((await app.answer("deny", { note: "say why" })).plan, "1. Write a.txt");
    assert.equal(app.exists("a.txt"), false);
    await app.answer("allow", { permissionMode: "acceptEdits" });
    await app.nextEvent("turn.ended");
    assert.deepEqual([app.readFile("a.txt"), (await state()).permissionMode], ["planned", "acceptEdits"]);
  });
});

describe("a question", () => {
  it("waits for the user in every mode, and the model reads the answer", async () => {
    const questions = [{ question: "Which port?", options: [{ label: "80" }, { label: "8080" }] }];
    await using app = await startTiller({ model: [callTool("AskUserQuestion", { questions }), say("Done.")] });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).start("go");
    assert.deepEqual((await app.answer("allow", { answers: ["8080"] })).questions, questions);
    await app.nextEvent("turn.ended");
    assert.equal(app.model.lastToolResult(), "Which port?\nThe user: 8080");
  });
});

describe("hooks", () => {
  it("stop a call before it runs, with the call as data on their input", async () => {
    const hooks = { beforeTool: [{ toolName: "Bash", command: "! grep -o 'drop table'" }] };
    await using app = await resultsOf(
      { settings: { hooks } },
      ["Bash", { command: "touch x # drop table" }],
      ["Bash", { command: "echo fine" }],
    );
    assert.match(app.results[0], /hook .* stopped this call.\ndrop table/);
    assert.deepEqual([app.exists("x"), app.results[1]], [false, "fine"]);
  });

  it("format after an edit, and the model learns the result", async () => {
    const hooks = { afterEdit: [{ command: 'echo ";" >> "$TILLER_FILE"; echo formatted' }] };
    const write = (content) => ["Write", { file_path: "it's $(a).txt", content }];
    await using app = await resultsOf({ settings: { hooks } }, write("one"), write("two"));
    assert.match(app.results[0], /says:\nformatted.*\+one;/s);
    assert.equal(app.readFile("it's $(a).txt"), "two;\n");
  });

  it("run before the turn ends, and a failure is shown", async () => {
    await using app = await startTiller({
      settings: { hooks: { turnEnd: [{ command: "echo lint failed; exit 1" }] } },
      model: [say("Done.")],
    });
    assert.equal((await (await app.openSession()).run("go")).status, "completed");
    assert.match(app.events.at(-2).text, /lint failed/);
  });
});

describe("a sandbox that cannot start", () => {
  it("says so, and asks", async () => {
    await using app = await startTiller({
      settings: { sandbox: true },
      env: { PATH: "/nowhere" },
      model: [callTool("Bash", { command: "mkdir a" })],
    });
    await (await app.openSession()).start("go");
    assert.match((await app.nextEvent("approval.requested")).reason, /^The sandbox cannot start: ./);
  });
});
