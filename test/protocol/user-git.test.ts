// Worktrees, commits and pushes behave as they would in the user's own terminal.

import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { createGitWorktreeWorkspace } from "tiller";
import { callTools, connect, say } from "../support/tiller";
import { bash } from "../support/work";
import { startInWorktree } from "../support/worktrees";
import { createWorld } from "../support/world";

const files = { "a.txt": "a\n" };

function addHook(world, name: string, script: string) {
  world.writeFile(`.git/hooks/${name}`, `#!/bin/sh\n${script}\n`);
  chmodSync(world.path(`.git/hooks/${name}`), 0o755);
}

describe("the user's git", () => {
  it("commits and pushes with the user's variables and settings, and prints none of them", async () => {
    const env = {
      GIT_AUTHOR_NAME: "From a variable",
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "credential.helper",
      GIT_CONFIG_VALUE_0: "mine",
      // This stands in for ssh, and runs the remote's side on this machine.
      GIT_SSH_COMMAND: `sh -c 'eval "$2"' ssh`,
      GIT_SSH_VARIANT: "simple",
      NODE_OPTIONS: "--no-deprecation",
      DEBUG: "simple-git*",
    };
    const before = 'git init -q --bare ../remote; git remote add origin "localhost:$PWD/../remote"';
    await using app = await startInWorktree({ files, env, before });
    app.shThere("echo agent > a.txt");
    const commit = { ...app.sure, message: "Change a" };

    // The option is shortened on purpose, as git allows.
    const report = 'echo "$(git config --get credential.helper) $NODE_OPTIONS $DEBUG $(git status --porcel)"';
    addHook(app, "pre-commit", `${report}; exit 1`);
    assert.equal(
      (await app.refusal("branch/commit", commit)).message,
      "The commit failed.\nmine --no-deprecation simple-git* M  a.txt\n(Exit code 1.)",
    );

    addHook(app, "pre-commit", "sleep 600 &");
    await app.request("branch/commit", commit);
    await app.request("branch/push", app.sure);
    assert.equal(app.git("-C", "../remote", "log", "--all", "-1", "--format=%an: %s"), "From a variable: Change a");
  });

  for (const [variable, target] of [
    ["GIT_DIR", ".git"],
    ["GIT_WORK_TREE", "."],
    ["GIT_INDEX_FILE", ".git/index"],
  ]) {
    it(`works in the session's repository though the server inherited ${variable}`, async () => {
      await using other = await createWorld({ files: { "other.txt": "other\n" }, git: true });
      await using world = await createWorld({
        files,
        git: true,
        model: [
          callTools(bash("echo b > b.txt && git add b.txt && git commit -qm First && echo c > c.txt")),
          say("Done."),
        ],
      });
      const app = await connect({
        ...world,
        spawn: (...args) => world.spawnWith({ ...world.env, [variable]: other.path(target) }, ...args),
      });
      const { sessionId, workDir, run } = await app.openSession({
        autoWorktree: true,
        permissionMode: "bypassPermissions",
      });
      await run("go");
      await app.request("branch/commit", { sessionId, confirm: true, message: "Second" });
      assert.equal(world.git("-C", workDir, "log", "--format=%s"), "Second\nFirst\nStart");
      assert.equal(world.git("-C", workDir, "ls-tree", "--name-only", "HEAD"), "a.txt\nb.txt\nc.txt");
      assert.deepEqual([other.git("log", "--format=%s"), other.git("status", "--short")], ["Start", ""]);
    });
  }

  it("says that a signal ended git", async () => {
    await using app = await startInWorktree({ files });
    addHook(app, "pre-commit", "kill $PPID");
    app.shThere("echo agent > a.txt");
    const { message } = await app.refusal("branch/commit", { ...app.sure, message: "Change a" });
    assert.match(message, /Git was killed by a signal/);
  });

  it("reports a hook that fails without a word", async () => {
    await using app = await startInWorktree({ files });
    addHook(app, "pre-commit", "exit 1");
    app.shThere("echo agent > a.txt");
    const { message } = await app.refusal("branch/commit", { ...app.sure, message: "Change a" });
    assert.equal(message, "The commit failed.\n(Exit code 1.)");
    assert.equal(app.shThere("git log --format=%s"), "Start\n");
  });

  it("fails the SDK's workspace when its checkout hook fails", async () => {
    await using world = await createWorld({ files, git: true });
    addHook(world, "post-checkout", "exit 1");
    await assert.rejects(createGitWorktreeWorkspace({ repositoryPath: world.project, path: world.path("../tree") }), {
      kind: "gitFailed",
      message: /^Command failed: git worktree add/,
    });
  });
});
