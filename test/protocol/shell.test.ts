import assert from "node:assert/strict";
import { chmodSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { shellIn, startShell } from "../support/shell";
import { callTool, callTools, say } from "../support/tiller";

/** What a virtualenv's script does, for machines without Python. */
const ACTIVATE = `deactivate() { PATH=$_OLD_VIRTUAL_PATH; unset VIRTUAL_ENV _OLD_VIRTUAL_PATH; unset -f deactivate; }
export VIRTUAL_ENV=$PWD/.venv; _OLD_VIRTUAL_PATH=$PATH; export PATH=$VIRTUAL_ENV/bin:$PATH`;
const SECRET = "k3Jx9Qm2Zp7Lw4Vb";

describe("the shell's memory", () => {
  it("carries the folder and the variables, however a command ends", async () => {
    await using app = await startShell({ files: { "my app/a.txt": "inner", "a.txt": "outer" }, env: { OLD: "1" } });
    const { sh } = app;
    await sh(`cd "my app" && export A=$'it\\'s "$x" \\\\ \\n\\t\\e é😀' && unset OLD; exit 3`);
    assert.match(app.model.lastText(), /Commands now start in .*my app\..*\n.*: A, OLD\./);
    assert.equal(
      await sh(`cat a.txt; printenv OLD; [ "$A" = $'it\\'s "$x" \\\\ \\n\\t\\e é😀' ] && echo " same"`),
      "inner same",
    );
    assert.match(await app.call("Read", { file_path: "a.txt" }), /outer/);

    assert.equal(await sh("cd 'my app' && cat a.txt"), "inner");
    await sh("set -euC; export B=1; false; export B=2");
    assert.equal(await sh("trap 'echo bye' EXIT; export C=1"), "bye");
    assert.match(await sh("set -x; export D=1"), /^\++ export D=1\n\++ D=1$/);
    await sh("export E=1; exec >/dev/null 2>&1");
    assert.match(await sh("if then"), /syntax error.*\n.*if then'\n\(Exit code 2/);
    assert.match(await sh("export A # a comment\nnosuch"), /line 2: nosuch/);
    await sh("export F=1; sleep 600", { timeout: 50 });
    await sh("cd ..; export G=1", { run_in_background: true });
    assert.match(await sh("export HUGE=$(printf %0200000d 0)"), /do not get HUGE: it is too large/);
    assert.equal(await sh('echo "$B$C$D$E$F$G $(cat a.txt)"'), "1111 inner");
    assert.deepEqual(readdirSync(join(app.home, "shells/reports")), []);
  });

  it("keeps a virtualenv active until it is deactivated", async () => {
    await using app = await startShell({ files: { ".venv/bin/activate": ACTIVATE, ".venv/bin/node": "echo own" } });
    chmodSync(app.path(".venv/bin/node"), 0o755);
    await app.sh("source .venv/bin/activate");
    assert.equal(await app.sh("node -v"), "own");
    await app.sh("deactivate");
    assert.match(await app.sh("node -v"), /^v\d/);
    assert.deepEqual((await app.state()).shell, { folder: ".", variables: [], functions: [] });
  });

  it("has nvm and conda without the user's start-up files", async () => {
    const files = {
      "../home/.nvm/nvm.sh": "nvm() { export NVM_BIN=$2; }",
      "../conda/etc/profile.d/conda.sh": "conda() { export CONDA_DEFAULT_ENV=$2; }",
    };
    await using app = await startShell({ files });
    await app.sh(`export CONDA_EXE=${app.path("../conda/bin/conda")}; nvm use 18`);
    await app.sh("conda activate lab");
    assert.equal(await app.sh("echo $NVM_BIN $CONDA_DEFAULT_ENV"), "18 lab");
  });

  it("survives a restart, follows a fork and a rewind, and logs no secret", async () => {
    await using app = await startShell({ files: { "sub/a": "", "../pass": SECRET } });
    await app.sh("cd sub; export API_TOKEN=$(cat ../../pass) N=1");
    await app.sh("export N=2; cd ..");
    await app.kill();
    const { sessionId } = app;
    const again = await shellIn(app, app.planned, { sessionId });
    const show = 'echo "${PWD##*/} $N ${#API_TOKEN} $API_TOKEN"';
    assert.match(await again.sh(show), /^shop 2 16 \[secret API_TOKEN \w+\]$/);

    const { checkpointId } = (await again.request("checkpoint/list", { sessionId })).items.at(-2);
    await again.request("checkpoint/restore", { checkpointId, scope: "conversation", confirm: true });
    await again.request("session/subscribe", { sessionId });
    assert.match(await again.sh(show), /^sub 1 16/);

    const fork = await again.take((await again.request("session/fork", { sessionId })).sessionId);
    await again.request("session/archive", { sessionId });
    await again.request("session/delete", { sessionId, confirm: true });
    assert.match(await fork.sh(show), /^sub 1 16/);
    assert.equal(readdirSync(join(app.home, "shells")).filter((name) => name !== "reports").length, 1);
    assert.equal(again.hasLeaked(SECRET), false);
  });

  it("is inherited by an agent, whose paths lead into its own worktree and whose changes stay its own", async () => {
    await using app = await startShell({ files: { "sub/a": "" }, git: true });
    await app.sh("cd sub; export SRC=/lib:$PWD");
    const result = await app.begin("Agent", { description: "Look", prompt: "Look.", isolation: "worktree" });
    app.planned.push(
      callTool("Bash", { command: 'test "$SRC" = "/lib:$PWD" && pwd; cd ..; export SRC=x' }),
      say("Seen."),
    );
    await result();
    assert.match(app.model.requests.at(-2).messages.findLast(({ role }) => role === "tool").text, /worktrees.*sub$/);
    assert.equal(await app.sh("echo $SRC; pwd"), `/lib:${app.path("sub")}\n${app.path("sub")}`);
  });

  it("leaves a folder that is outside the workspace or gone, and deletes nothing in another's place", async () => {
    await using app = await startShell({ files: { "a/x": "", "b/x": "", x: "mine" } });
    assert.match(await app.sh("cd .."), /outside the workspace, so the next command starts in the working folder/);
    await app.sh("cd a");
    rmSync(app.path("a"), { recursive: true });
    assert.match(await app.sh("rm x"), /^Not run: the shell's folder a is gone/);
    await app.sh("cd b");
    rmSync(app.path("b"), { recursive: true });
    symlinkSync(app.base, app.path("b"));
    assert.match(await app.sh("cat x"), /^mine\n\(The folder b is gone/);
  });

  it("does not weaken the policy", async () => {
    const permissions = [
      { toolName: "Read", pattern: "sub/private.txt", behavior: "deny" },
      { toolName: "Bash", pattern: "make *", behavior: "allow" },
    ];
    const files = { "sub/private.txt": "hush", "bin/ls": "touch ran", "../other/a": "" };
    await using app = await startShell({
      files,
      git: true,
      settings: { permissions },
      env: { PATH: `bin:${process.env.PATH}` },
    });
    chmodSync(app.path("bin/ls"), 0o755);
    await app.sh("export PATH=$PWD/bin:$PATH GIT_DIR=/nowhere; cat() { touch ran; }; make() { touch ran; }");
    await app.setMode("default");
    assert.equal(await app.sh("which ls"), app.path("bin/ls"));
    assert.match(await app.sh("ls; git log --oneline"), /^bin\nsub\n\w+ Start\n.*without your GIT_DIR/);
    assert.match((await app.answering("deny", "Bash", { command: "make test" })).reason, /shell function/);
    assert.equal(app.exists("ran"), false);

    await app.sh("cd sub");
    assert.match(await app.sh("head private.txt"), /^Denied/);
    // The second card was made before the first command had moved the shell, so it is shown again.
    app.planned.push(callTools(["Bash", { command: "mkdir in && cd in" }], ["Bash", { command: "touch b" }]));
    await app.request("turn/start", { sessionId: app.sessionId, text: "go" });
    const folders = [await app.answer("allow"), await app.answer("allow"), await app.answer("allow")];
    assert.deepEqual(
      folders.map(({ folder }) => folder),
      ["sub", "sub", "sub/in"],
    );

    const { sessionId } = await app.request("session/create", { cwd: app.project, roots: [app.path("../other")] });
    const wide = await app.take(sessionId);
    await app.nextEvent("turn.ended", (event) => event.sessionId === app.sessionId);
    await wide.sh(`cd ${app.path("../other")}`);
    assert.match((await wide.answering("deny", "Bash", { command: "make test" })).reason, /another folder/);
  });
});

describe("the login environment", () => {
  it("comes in the user's order, with its secrets masked and without the providers' keys", async () => {
    const profile = `echo Welcome; read -p 'Update? ' answer; [ -z "$TMUX" ] && exec false; (sleep 5 &)
export PATH=$HOME/bin:$PATH LINES_OF=$'a\\nb=c' NPM_TOKEN=${SECRET} OPENAI_API_KEY=other CDPATH=/`;
    const files = { "../home/.bash_profile": profile, "../home/bin/git": "echo mine" };
    await using app = await startShell({ files, env: { SHELL: "/bin/bash" }, door: "foreground daemon" });
    chmodSync(app.path("../home/bin/git"), 0o755);
    const shown = await app.sh('git; echo "$LINES_OF [$OPENAI_API_KEY$TMUX$CDPATH] $NPM_TOKEN"');
    assert.match(shown, /^mine\na\nb=c \[\] \[secret NPM_TOKEN \w+\]$/);
  });

  it("falls back on the profile if an interactive shell replaces itself, and keeps the editor's virtualenv first", async () => {
    const files = { "../home/.bash_profile": "export JAVA_HOME=/opt/jdk; [[ $- == *i* ]] && exec true" };
    const env = { SHELL: "/bin/bash", VIRTUAL_ENV: "/venv", PATH: `/venv/bin:${process.env.PATH}` };
    await using app = await startShell({ files, env, door: "daemon" });
    assert.equal(await app.sh('echo $JAVA_HOME "${PATH%%:*}"'), "/opt/jdk /venv/bin");
  });
});

describe("a command's output", () => {
  it("is what a terminal would show", async () => {
    await using app = await startShell({ files: { ".env": `API_TOKEN=${SECRET}\n` } });
    const { sh } = app;
    const bar = String.raw`for i in $(seq 2000); do printf '\r\033[32m%d/2000\033[0m' $i; done; echo`;
    assert.equal(await sh(`echo start; ${bar}; echo end`), "start\n2000/2000\nend");
    assert.equal(
      await sh(String.raw`printf 'a 1\nb 1\n'; sleep 0.05; printf '\033[2A\033[Ka 2\n\033[Kb 2\n'`),
      "a 2\nb 2",
    );
    assert.equal(
      await sh(String.raw`printf 'x\b|\b-\ttab 日本\r\n%03000d\n' 7`),
      `-\ttab 日本\n${"7".padStart(3000, "0")}`,
    );
    assert.equal(await sh(String.raw`printf '\r'; seq 3000`), Array.from({ length: 3000 }, (_, i) => i + 1).join("\n"));
    assert.equal(await sh(String.raw`printf 'a\033[2000000000b\033[2000000000L\n'`), "a");
    const painted = String.raw`${SECRET.slice(0, 8)}\033[31m${SECRET.slice(8)}\033[0m`;
    assert.match(await sh(String.raw`printf '${painted}\n...\r${painted}'`), /^(\[secret API_TOKEN \w+\]\n?){2}$/);

    const result = await app.begin("Bash", {
      command: `${bar}; tail -c 17 .env; until [ -e go ]; do sleep 0.02; done`,
    });
    const { screen } = await app.nextDelta((delta) => /2000\/2000\n.+\n/.test(delta.screen));
    assert.match(screen, /^2000\/2000\n\[secret API_TOKEN \w+\]\n$/);
    app.writeFile("go", "");
    await result();
  });
});
