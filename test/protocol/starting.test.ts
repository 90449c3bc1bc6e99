// The daemon starts in the places where people run it, and says why where it cannot.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { callTools, say } from "../support/model/script";
import { createWorld, TILLER, type World } from "../support/world";

const ODD_NAME = `José 张 #1 %41 & 'a' "b" $c 😀`;

function run(world: World, program: string, args: string[]) {
  return new Promise<{ stdout: string; stderr: string }>((done) => {
    const options = { cwd: world.project, env: world.env };
    execFile(program, args, options, (_, stdout, stderr) => done({ stdout, stderr })).stdin.end();
  });
}

/** Returns the folder of the copy's native programs, and a function that runs the copy. */
async function install(world: World) {
  const folder = join(world.base, ODD_NAME, "extension");
  await cp(dirname(TILLER), folder, { recursive: true });
  const tiller = (...args: string[]) => run(world, process.execPath, [join(folder, "tiller.cjs"), ...args]);
  return { native: join(folder, "native"), tiller };
}

describe("starting the daemon", () => {
  it("works from odd and long paths, without the executable bit, and with a project's NODE_OPTIONS", async () => {
    await using world = await createWorld({
      files: { "a.txt": "needle\n", "setup.cjs": "" },
      model: [callTools(["Grep", { pattern: "needle" }]), say("Found.")],
      env: { NODE_OPTIONS: "--require ./setup.cjs", TZ: "" },
    });
    const { native, tiller } = await install(world);
    for (const name of readdirSync(native)) chmodSync(join(native, name), 0o644);
    const home = join(world.base, ODD_NAME, "h".repeat(100));
    Object.assign(world.env, { TILLER_HOME: home, TMPDIR: join(home, "missing") });
    const first = JSON.parse((await tiller("daemon", "start")).stdout);
    try {
      // A terminal may have another TMPDIR than the editor, and reach the home folder through a link.
      symlinkSync(home, join(world.base, "link"));
      Object.assign(world.env, { TILLER_HOME: join(world.base, "link"), TMPDIR: world.base });
      assert.equal(JSON.parse((await tiller("daemon", "start")).stdout).pid, first.pid);
      const { status, toolCalls } = JSON.parse((await tiller("run", "go", "--attach", "--json")).stdout);
      assert.deepEqual([status, toolCalls[0].output], ["completed", "a.txt:1:needle"]);
    } finally {
      await tiller("daemon", "stop");
    }
  });

  it("passes over a copy that a power cut has emptied, and a newer one that was never finished", async () => {
    await using world = await createWorld();
    await world.cli("daemon", "start");
    await world.cli("daemon", "stop");
    const versions = join(world.home, "versions");
    const [copy] = readdirSync(versions);
    writeFileSync(join(versions, copy, "bundle.cjs"), "");
    world.writeFile(join(versions, `${parseInt(copy) + 1}-9.0.0`, "tiller.cjs"), "");
    const { code, stderr } = await world.cli("daemon", "start");
    assert.deepEqual([code, stderr], [0, ""]);
  });

  it("names the cause and the next step when it cannot", async () => {
    await using world = await createWorld({ files: { file: "" } });
    const inDeletedFolder = ["-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "bash", process.execPath];
    assert.equal(
      (await run(world, "bash", [...inDeletedFolder, TILLER, "run", "go"])).stderr,
      "tiller: The current folder no longer exists. Change to one that does, and try again.\n",
    );

    const { native, tiller } = await install(world);
    for (const name of ["sqlite.node", "sqlite-portable.node"]) writeFileSync(join(native, name), "For another system");
    assert.match(
      (await tiller("daemon", "start")).stderr,
      /^tiller: Tiller's SQLite does not fit this machine \(.*\)\. Install the Tiller that is built for \w+-\w+.*\n$/,
    );

    world.env.TILLER_HOME = world.path("file");
    assert.match(
      (await tiller("daemon", "start")).stderr,
      /^tiller: Tiller cannot keep its files in .*file \(.*\)\. Make it a folder .* or set TILLER_HOME to one\.\n$/,
    );
    world.env.TILLER_HOME = world.home;
  });
});
