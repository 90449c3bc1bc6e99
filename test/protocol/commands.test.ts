import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { callTool, connect, resultsOf, say, startTiller } from "../support/tiller";
import { createWorld } from "../support/world";

const bash = (command, more = {}) => ["Bash", { command, ...more }];
const BYPASS = { permissionMode: "bypassPermissions" };
const idIn = ({ messages }) => /bash_id: (\w+)/.exec(messages.map(({ text }) => text).join())[1];

describe("commands", () => {
  it("return unattended, whatever the user's pager and editor are", async () => {
    const env = Object.fromEntries(
      ["PAGER", "GIT_PAGER", "EDITOR", "VISUAL", "GIT_EDITOR"].map((name) => [name, "sleep 600;"]),
    );
    await using app = await resultsOf(
      { git: true, env },
      bash("git --paginate log"),
      bash("git commit --allow-empty"),
      bash("cat"),
    );
    assert.match(app.results.join(), /Start.*empty commit message.*No output/s);
  });

  it("are not followed by npm's notice of a newer version", async () => {
    await using app = await resultsOf({}, bash("npm config get update-notifier"));
    assert.equal(app.results[0], "false");
  });

  it("point to tty when they fail for lack of a terminal, even above a test runner's summary", async () => {
    const errors = ["OSError(6, 'No such device or address')", "stty: Inappropriate ioctl for device", "2 is not 3"];
    await using app = await resultsOf({}, ...errors.map((error) => bash(`echo "${error}"; seq 600; false`)));
    assert.deepEqual(
      app.results.map((result) => result.includes("set tty: true")),
      [true, true, false],
    );
  });

  it("get their text exactly, with its quotes and line breaks, many times over", async () => {
    const calls = Array.from({ length: 70 }, (_, index) => bash(`cat <<'E'\nit's "$HOME" \\ ${index}\nE`));
    await using app = await resultsOf({}, ...calls);
    assert.deepEqual(
      app.results,
      calls.map((_, index) => `it's "$HOME" \\ ${index}`),
    );
  });

  it("are not listed as running for a child that has ended", async () => {
    await using app = await resultsOf({}, bash("cat <(echo a); (true &)"));
    assert.deepEqual([app.results, (await app.state()).background], [["a"], []]);
  });

  it("may kill their own group, and the next one still runs", async () => {
    await using app = await resultsOf({}, bash("kill -9 0"), bash("echo next"));
    assert.match(app.results.join(), /^\((Exit code 137|Ended by SIGKILL)\.\),next$/);
  });

  it("end at the timeout with a child that has left the group and holds the pipe", async () => {
    const script =
      "const { pid } = require('child_process').spawn('sleep', ['600'], { detached: true, stdio: 'inherit' }); console.log(pid)";
    await using app = await resultsOf({}, bash(`node -e "${script}"`, { timeout: 3000 }));
    assert.match(app.results[0], /^\d+\n\(Timed out/);
    await app.ended(parseInt(app.results[0]));
  });

  it("keep their partial output when stopped", async () => {
    await using app = await startTiller({ model: [callTool("Bash", { command: "echo so far; sh -c 'sleep 600'" })] });
    const { sessionId, start } = await app.openSession(BYPASS);
    await start("go");
    await app.nextDelta();
    await app.request("turn/cancel", { sessionId });
    assert.equal((await app.nextEvent("tool.finished")).output, "so far\n(Stopped before it finished.)");
  });

  it("that flood are capped, in the foreground and in the background", async () => {
    await using app = await startTiller({
      model: [
        callTool("Bash", { command: "yes", timeout: 500 }),
        callTool("Bash", { command: "yes", run_in_background: true }),
        (request) => callTool("BashOutput", { bash_id: idIn(request) }),
        say("Done."),
      ],
    });
    await (await app.openSession(BYPASS)).run("go");
    assert.ok(JSON.stringify(app.events).length < 100_000);
    const blobId = /handle=(\w+)/.exec(app.model.lastText())[1];
    assert.ok((await app.request("blob/read", { blobId })).base64.length < 1_400_000);
  });

  it("in the daemon, find what the user's login shell finds", async () => {
    await using world = await createWorld({
      files: { "../bin/mytool": "#!/bin/sh\necho found\n" },
      env: { SHELL: "/bin/bash" },
      model: [callTool("Bash", { command: "mytool" }), say("Done.")],
    });
    chmodSync(world.path("../bin/mytool"), 0o755);
    world.writeFile("../home/.bash_profile", `echo Welcome; PATH="$PATH:${world.path("../bin")}"`);
    await (await (await connect(world, "daemon")).openSession(BYPASS)).run("go");
    assert.equal(world.model.lastToolResult(), "found");
  });
});

describe("background commands", () => {
  it("are read and stopped by the model", async () => {
    await using app = await startTiller({
      model: [
        callTool("Bash", {
          command: "mkfifo in out; read word < in; echo heard $word; echo > out; sleep 600",
          run_in_background: true,
        }),
        callTool("Bash", { command: "echo hello > in; cat out" }),
        (request) => callTool("BashOutput", { bash_id: idIn(request) }),
        callTool("BashOutput", {}),
        (request) => callTool("KillShell", { shell_id: idIn(request) }),
        say("Done."),
      ],
    });
    const { run, state } = await app.openSession(BYPASS);
    await run("go");
    assert.match(
      app.model.lastText(),
      /heard hello\n\(Still running\.\)\n+These are running:\nbash_id: \w+ +mkfifo.*Stopped\.\n.*None is running any more/s,
    );
    assert.deepEqual((await state()).background, []);
  });

  it("include a child started with &, which a client of another process can stop", async () => {
    await using app = await resultsOf({}, bash("sleep 600 & echo $!"));
    const [pid, { sessionId }] = [parseInt(app.results[0]), app];
    const [{ callId, command }] = (await app.state()).background;
    assert.deepEqual([command, app.isRunning(pid)], ["sleep 600 & echo $!", true]);
    assert.equal((await app.request("background/read", { sessionId, callId })).output, `${pid}\n`);
    await (await connect(app)).request("background/stop", { sessionId, callId });
    await app.ended(pid);
  });

  it("leave the list when they end by themselves", async () => {
    const model = [
      callTool("Bash", { command: "mkfifo in; read < in; exit 3", run_in_background: true }),
      say("Started."),
      say("It failed."),
    ];
    await using app = await startTiller({ model });
    await (await app.openSession({ permissionMode: "bypassPermissions" })).run("go");
    app.writeFile("in", "\n");
    assert.equal((await app.nextEvent("background.ended")).outcome, "Exit code 3");
    await app.nextEvent("turn.ended");
    assert.match(app.model.lastUserText(), /outcome="Exit code 3"/);
  });

  it("end with `tiller run`", async () => {
    await using world = await createWorld({
      model: [callTool("Bash", { command: "sleep 600 & echo $!" }), say("Done.")],
    });
    await world.cli("run", "go", "--permission-mode", "bypassPermissions");
    assert.equal(world.isRunning(parseInt(world.model.lastToolResult())), false);
  });

  if (process.platform === "linux") {
    it("end with a server that is killed", async () => {
      await using app = await resultsOf({}, bash("sleep 600 & echo $!"));
      await app.kill();
      await app.ended(parseInt(app.results[0]));
      assert.deepEqual(
        (await (await connect(app)).request("session/get", { sessionId: app.sessionId })).state.background,
        [],
      );
    });
  }
});
