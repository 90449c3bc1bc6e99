// `tiller run` on a real terminal, which `script` provides.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { callTools, say } from "../support/model/script";
import { connect } from "../support/tiller";
import { bash } from "../support/work";
import { createWorld, TILLER } from "../support/world";

function onTerminal(world, line) {
  const command = line.replace("tiller", `"${TILLER}"`);
  const args = process.platform === "linux" ? ["-qec", command, "/dev/null"] : ["-q", "/dev/null", "sh", "-c", command];
  const child = spawn("script", args, { cwd: world.project, env: world.env });
  const exited = once(child, "close");
  let [screen, read] = ["", 0];
  child.stdout.on("data", (data) => (screen += data));
  return {
    async answer(keys, question = "Allow?") {
      while (!screen.includes(question, read)) await once(child.stdout, "data");
      read = screen.length;
      child.stdin.write(keys);
    },
    ended: async () => ({ code: (await exited)[0], screen }),
  };
}

describe("tiller run on a terminal", () => {
  for (const [name, line] of Object.entries({
    "by itself": "tiller run go",
    "behind a pipe": "echo go | tiller run",
  })) {
    it(`asks for approval ${name}`, async () => {
      await using world = await createWorld({
        model: [callTools(bash("touch a")), callTools(bash("touch b")), say("Done.")],
      });
      const terminal = onTerminal(world, line);
      await terminal.answer("y\r");
      await terminal.answer("not that one\r");
      assert.deepEqual([(await terminal.ended()).code, world.exists("a"), world.exists("b")], [0, true, false]);
      assert.match(world.model.lastToolResult(), /not that one/);
    });
  }

  it("saves a rule for the chat, allows all edits, and denies a reply's later calls with a note", async () => {
    const write = (file_path) => ["Write", { file_path, content: "" }];
    const described = ["Bash", { command: "mkdir a", description: "Make a marker" }];
    const reply = callTools(described, bash("mkdir b"), write("c"), write("d"), bash("touch e"), bash("touch f"));
    await using world = await createWorld({ model: [reply, say("Done.")] });
    const terminal = onTerminal(world, "tiller run go");
    for (const keys of ["c\r", "e\r", "no more\r"]) await terminal.answer(keys);
    assert.match((await terminal.ended()).screen, /The model says: Make a marker/);
    assert.deepEqual(
      ["a", "b", "c", "d", "e", "f"].filter((name) => world.exists(name)),
      ["a", "b", "c", "d"],
    );
  });

  it("takes no key that was typed before a question as its answer", async () => {
    await using world = await createWorld({ model: [callTools(bash("touch a"), bash("touch b")), say("Done.")] });
    const terminal = onTerminal(world, "tiller run go");
    await terminal.answer("y\r");
    await terminal.answer("y\ry", "touch b\r\n");
    await terminal.answer("\r");
    assert.deepEqual([(await terminal.ended()).code, world.exists("a"), world.exists("b")], [0, true, false]);
  });

  it("drops a question that another client answers, and takes several choices by their numbers", async () => {
    const options = ["red", "green", "blue"].map((label) => ({ label }));
    const questions = [{ question: "Which?", options, multiSelect: true }];
    await using world = await createWorld({
      model: [callTools(bash("touch a")), callTools(["AskUserQuestion", { questions }]), say("Done.")],
    });
    const other = await connect(world, "daemon");
    await other.request("session/create", { sessionId: "both", cwd: world.project });
    await other.request("session/subscribe", { sessionId: "both" });
    const terminal = onTerminal(world, "tiller run go --attach --session both");
    await terminal.answer("");
    await other.answer("allow");
    await terminal.answer("1, 3\r", "Numbers");
    assert.match((await terminal.ended()).screen, /answered or withdrawn elsewhere/);
    assert.match(world.model.lastToolResult(), /red, blue/);
  });

  it("stops on Ctrl-C at the question", async () => {
    await using world = await createWorld({ model: [callTools(bash("touch a"))] });
    const terminal = onTerminal(world, "tiller run go");
    await terminal.answer("\x03");
    const { code, screen } = await terminal.ended();
    assert.deepEqual([code, /Turn cancelled/.test(screen), world.exists("a")], [1, true, false]);
  });
});
