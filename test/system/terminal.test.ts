// `tiller run` on a real terminal, which `script` provides.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { callTools, say } from "../support/model/script";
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
    async answer(keys) {
      while (!screen.includes("Allow?", read)) await once(child.stdout, "data");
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

  it("stops on Ctrl-C at the question", async () => {
    await using world = await createWorld({ model: [callTools(bash("touch a"))] });
    const terminal = onTerminal(world, "tiller run go");
    await terminal.answer("\x03");
    const { code, screen } = await terminal.ended();
    assert.deepEqual([code, /Turn cancelled/.test(screen), world.exists("a")], [1, true, false]);
  });
});
