// The Lua client in real, headless Neovim, beside a second client on the same daemon.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { programAt } from "../../scripts/programs";
import { callTools, connect, gate, say } from "../support/tiller";
import { bash, editLine, lines } from "../support/work";
import { createWorld, endProcess, ROOT, TILLER } from "../support/world";

/** Runs each line that it is sent as Lua, and prints what that returns. */
const DRIVER = `
vim.opt.runtimepath:append(arg[1])
vim.cmd.runtime("plugin/tiller.lua")
vim.g.tiller_command = { arg[2], arg[3] }
notices = {}
vim.notify = function(text) table.insert(notices, text) end
function textOf(name)
  local buffer = vim.fn.bufnr(name)
  return name == "notices" and table.concat(notices, "\\n") or table.concat(vim.fn.getbufline(buffer, 1, "$"), "\\n")
end
local input, waiting = vim.uv.new_pipe(), {}
input:open(0)
input:read_start(function(_, data) vim.list_extend(waiting, vim.split(data or "os.exit()", "\\n", { trimempty = true })) end)
while vim.wait(1e8, function() return #waiting > 0 end, 5) do
  io.stdout:write(vim.json.encode({ loadstring(table.remove(waiting, 1))() }), "\\n")
  io.stdout:flush()
end`;

function openNeovim(world, program) {
  world.writeFile("../driver.lua", DRIVER);
  const args = ["--clean", "-l", "../driver.lua", join(ROOT, "clients/neovim"), process.execPath, TILLER];
  const child = spawn(program, args, { cwd: world.project, env: world.env, stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function lua(code) {
    child.stdin.write(`${code}\n`);
    return JSON.parse((await answers.next()).value)[0];
  }
  return {
    lua,
    type: (command) => lua(`vim.cmd([[silent ${command}]])`),
    async shows(buffer, wanted) {
      const text = await lua(
        `vim.wait(20000, function() return textOf("${buffer}"):find([[${wanted}]], 1, true) ~= nil end, 5) return textOf("${buffer}") .. "\\n" .. textOf("notices")`,
      );
      assert.ok(text.includes(wanted), `"${wanted}" is not in:\n${text}`);
      return text;
    },
    [Symbol.asyncDispose]: () => endProcess(child, "SIGKILL"),
  };
}

describe("Neovim", () => {
  const CHAT = "tiller://chat";
  let program;
  before(function () {
    this.timeout(600_000);
    program = programAt("nvim", "nvim=0.12", "NEOVIM");
  });

  it("shares a live session with another client, either answers, and it shows the diff and applies", async () => {
    const { until, open } = gate();
    const model = [
      { ...callTools(editLine("a", 2, "two")), text: "Let me look.", until },
      callTools(bash("touch b")),
      say("All done."),
    ];
    await using world = await createWorld({ files: { a: lines() }, git: true, model });
    await using nvim = openNeovim(world, program);
    await nvim.type("TillerOpen");
    await nvim.shows("notices", "no session");
    await nvim.type("TillerNew!");
    const [, sessionId] = /session (\S+)/.exec(await nvim.shows(CHAT, "session"));
    const other = await connect(world, "daemon");
    await other.request("session/subscribe", { sessionId });

    await nvim.type("Tiller change a | 好");
    await nvim.shows(CHAT, "Let me look.");
    open();
    await nvim.shows(CHAT, "-line 2.");
    await nvim.type("TillerAllow");
    assert.equal((await other.nextEvent("approval.resolved")).decision, "allow");
    await other.nextEvent("approval.requested");
    assert.match(
      await nvim.shows(CHAT, "? Bash: touch b"),
      /Commands need your approval.*always allows Bash\(touch b\)/s,
    );
    await other.answer("deny");
    const chat = await nvim.shows(CHAT, "(completed)");
    assert.match(
      chat,
      /> change a \| 好\n\nLet me look\.\n• Edit a\n.*Allowed\..*Denied\.\n {2}The user denied[^\n]*\nAll done\./s,
    );
    assert.equal(chat.split("Let me look").length, 2);
    await nvim.type("TillerAllow");
    await nvim.shows("notices", "No approval or question is pending");

    await nvim.type("TillerDiff");
    await nvim.shows("tiller://changes", "+two");
    assert.equal(world.readFile("a"), lines());
    await nvim.type("TillerApply!");
    await nvim.shows("tiller://changes", "No changes");
    assert.equal(world.readFile("a"), lines({ 2: "two" }));
    await nvim.type("Tiller /session fork");
    await nvim.shows(CHAT, `# Tiller, session ${(await other.nextEvent("command.finished")).opens}`);
  });

  it("lets the agent edit an unsaved buffer as one undo step, and comes back after the daemon has gone", async () => {
    const model = [callTools(editLine("a.txt", 2, "agent")), say("Edited."), say("Still here.")];
    await using world = await createWorld({
      files: { "a.txt": lines() },
      model,
      env: { TILLER_PERMISSION_MODE: "acceptEdits" },
    });
    await using nvim = openNeovim(world, program);
    await nvim.type("edit a.txt");
    await nvim.type("normal! GSmine");
    await nvim.type("normal! 5Gma");
    await nvim.lua('vim.cmd("TillerNew") vim.cmd("Tiller go")');
    await nvim.shows(CHAT, "(completed)");
    const typed = async () => `${await nvim.lua('return textOf("a.txt")')}\n`;
    assert.deepEqual([await typed(), world.readFile("a.txt")], [lines({ 2: "agent", 20: "mine" }), lines()]);
    assert.equal(await nvim.lua(`return vim.fn.line("'a")`), 5);
    await nvim.type("undo");
    assert.equal(await typed(), lines({ 20: "mine" }));

    await world.cli("daemon", "stop");
    await nvim.shows(CHAT, "connection is lost");
    await nvim.type("Tiller again");
    assert.match(await nvim.shows(CHAT, "Still here."), /Edited\./);
  });
});
