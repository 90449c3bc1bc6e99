import assert from "node:assert/strict";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { callTool, connect, say } from "../support/tiller";
import { createWorld } from "../support/world";

const files = {
  ".gitignore": ".env\n",
  ".env": "TOKEN=hush\n",
  "src/a.txt": "b\na\n",
  "app/package.json": "{}",
  "odd/-o": "",
};

/** A machine whose bubblewrap cannot start, so that only the proof stands between a command and the user's files. */
async function withoutSandbox(options = {}) {
  const world = await createWorld({ git: true, files, ...options });
  const broken = join(world.base, "bin/bwrap");
  world.writeFile(broken, "#!/bin/sh\nexit 1\n");
  chmodSync(broken, 0o755);
  world.env.PATH = `${join(world.base, "bin")}:${world.env.PATH}`;
  world.writeFile("../outside.txt", "outside");
  symlinkSync("..", world.path("src/up"));
  symlinkSync("../outside.txt", world.path("link.txt"));
  symlinkSync("../outside.txt", world.path("@link"));
  const app = { ...world, ...(await connect(world)) };
  const session = await app.openSession();

  /** Runs the command, denies any approval, and returns that approval. */
  async function approvalFor(command: string) {
    app.model.follow([callTool("Bash", { command }), say("Done.")]);
    await session.start("go");
    const first = await app.nextOfAnyType(({ type }) => type === "approval.requested" || type === "turn.ended");
    if (first.type === "turn.ended") return undefined;
    await app.request("approval/resolve", { approvalId: first.approvalId, decision: "deny" });
    await app.nextEvent("turn.ended");
    return first;
  }
  async function thoseThatAsk(commands: string[]) {
    const asking = [];
    for (const command of commands) if (await approvalFor(command)) asking.push(command);
    return asking;
  }
  return { ...app, ...session, approvalFor, thoseThatAsk };
}

describe("a command, with no sandbox,", () => {
  it("runs unasked if it only reads the project", async () => {
    await using app = await withoutSandbox();
    const reading = [
      "ls -la src/",
      "cat src/a.txt | sort -r | head -1",
      "sed -n 1,2p src/a.txt",
      "grep -rn } app",
      "find . -name '*.json' -not -path './.git/*'",
      "git status --short && git --no-pager log --oneline -5",
      "git diff HEAD -- src",
      "git -C src show HEAD:src/a.txt",
      "git branch -a; git stash list",
      "cd src && wc -l a.txt 2>/dev/null",
    ];
    assert.deepEqual(await app.thoseThatAsk(reading), []);
    assert.deepEqual(
      app.events.filter(({ type, status }) => type === "tool.finished" && status !== "ok"),
      [],
    );
  });

  it("asks if it could write, run something, or read what is secret or outside", async () => {
    await using app = await withoutSandbox();
    const others = [
      "sort -o src/a.txt src/a.txt",
      "sort --out=x src/a.txt",
      "uniq src/a.txt x",
      "cd odd && sort *",
      "sed -n '1w x' src/a.txt",
      "find . -exec true {} +",
      "rg --pre=sh a",
      "cat src/a.txt > x",
      "./ls",
      "git diff --output=x",
      "git -c core.pager=sh log",
      "git branch new",
      "git stash",
      "git log --format=%G?",
      "cat .env",
      "grep -r hush .",
      "grep -f ../outside.txt src/a.txt",
      "cat link.txt",
      "cat @link",
      "cat src/up/../outside.txt",
      "cat < src/up/../outside.txt",
      "cd && ls",
      "git -C .. status",
      "git diff ../outside.txt src/a.txt",
      "echo $HOME",
      "jq -n env",
    ];
    assert.deepEqual(await app.thoseThatAsk(others), others);
  });

  it("asks for git where the repository's settings run a program, or where it would show a secret", async () => {
    await using app = await withoutSandbox();
    const identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"];
    app.git("add", "-f", ".env");
    app.git(...identity, "commit", "-qm", "Add the secret");
    const commands = ["git show", "git log -p", "git show HEAD:.env", "git grep hush", "git show --stat", "git diff"];
    assert.deepEqual(await app.thoseThatAsk(commands), commands.slice(0, 4));

    app.git("config", "core.fsmonitor", "touch ran");
    assert.ok(await app.approvalFor("git status"));
    assert.equal(app.exists("ran"), false);
  });

  it("runs in Plan mode only if it reads", async () => {
    await using app = await withoutSandbox();
    await app.request("session/update", { sessionId: app.sessionId, permissionMode: "plan" });
    await app.approvalFor("git log --format=%H -1");
    assert.match(app.model.lastToolResult(), /^[0-9a-f]{40}$/);
    await app.approvalFor("touch x");
    assert.match(app.model.lastToolResult(), /Plan mode allows no edits/);
  });

  it("is offered a useful rule, which then holds behind cd and before a filter", async () => {
    await using app = await withoutSandbox({
      settings: { permissions: [{ toolName: "Bash", pattern: "node --version *", behavior: "allow" }] },
    });
    const offered = {
      "cd app && npx vitest run a.test.ts 2>&1 | tail -20": ["npx vitest *"],
      "git --no-pager commit -m 'A fix'": ["git commit *"],
      "uv run python -m pytest -x": ["uv run python -m pytest *"],
      "node -e 1": ["node -e 1"],
      "npx bash x": ["npx bash x"],
      "git push origin main": ["git push origin main"],
    };
    for (const [command, patterns] of Object.entries(offered))
      assert.deepEqual(
        (await app.approvalFor(command)).alwaysRules.map(({ pattern }) => pattern),
        patterns,
      );
    const behind = [
      "cd .. && node --version",
      "node --version | tail ../outside.txt",
      "cd app && node --version 2>&1 | tail -1",
    ];
    assert.deepEqual(await app.thoseThatAsk(behind), behind.slice(0, 2));
  });

  it("runs unasked if it is the goal's own check", async () => {
    await using app = await withoutSandbox({
      model: [callTool("Bash", { command: "node -e 0 2>&1 | tail" }), say("Done.")],
    });
    await app.request("goal/set", { sessionId: app.sessionId, objective: "Pass.", check: "node -e 0" });
    assert.equal(
      (await app.nextOfAnyType(({ type }) => /^(approval.requested|turn.ended)$/.test(type))).status,
      "completed",
    );
  });
});
