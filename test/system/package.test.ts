// Tiller as somebody else's dependency, far from this checkout.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { callTools, say } from "../support/model/script";
import { createWorld, ROOT } from "../support/world";

const SCRIPT = `
import { createAgentSdk, tool } from "tiller";
import * as z from "zod";

const double = tool({ name: "double", description: "Doubles.", inputSchema: z.object({ n: z.number() }), execute: ({ n }) => 2 * n });
const sdk = await createAgentSdk({ tools: [double] });
console.log((await sdk.run("go")).toolCalls[0].output);
`;
const WORKTREE = `
import { createGitWorktreeWorkspace } from "tiller";

const { branch, dispose } = await createGitWorktreeWorkspace({ path: "../tree", branch: "packed" });
await dispose();
console.log(branch);
`;
/** It compiles only if the types are real ones. */
const MISUSE = `
import { createAgentSdk } from "tiller";
// @ts-expect-error
await createAgentSdk({ permissionMode: "wild" });
// @ts-expect-error
(await (await createAgentSdk()).run("go")).txet;
`;

async function run(program, args, cwd, env = process.env) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) =>
    assert.fail(error.message + error.stdout),
  );
  return stdout;
}

/** The files as they are now, committed or not, and without anything that is built. */
async function copySource(to) {
  const names = (await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], ROOT)).split("\0");
  for (const name of names.filter((one) => one && existsSync(join(ROOT, one))))
    cpSync(join(ROOT, name), join(to, name));
}

const SOURCES = {
  async "npm pack"(world) {
    const name = await run("npm", ["pack", "--silent", "--pack-destination", world.base], ROOT);
    return join(world.base, name.trim().split("\n").at(-1));
  },
  async "a git URL"(world) {
    const folder = join(world.base, "source");
    await copySource(folder);
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "All"],
    ])
      world.git("-C", folder, ...args);
    return `git+${pathToFileURL(folder)}`;
  },
};

// npm builds a git URL from nothing, which takes minutes, so that one is for `npm run release`.
const tried = process.env.RELEASE ? Object.keys(SOURCES) : ["npm pack"];

describe("the package", () => {
  for (const name of tried) {
    it(`from ${name} gives the command, the SDK and its types`, async function () {
      this.timeout(600_000);
      const model = [
        callTools(["Grep", { pattern: "Doubles" }]),
        say("Found."),
        callTools(["double", { n: 21 }]),
        say("Done."),
      ];
      const files = {
        "package.json": '{"type": "module"}',
        ".gitignore": "node_modules",
        "script.js": SCRIPT,
        "script.ts": SCRIPT,
        "worktree.js": WORKTREE,
        "misuse.ts": MISUSE,
      };
      await using world = await createWorld({ files, model });
      const { project, env } = world;
      await run("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", await SOURCES[name](world)], project);

      const { toolCalls } = JSON.parse(
        await run(world.path("node_modules/.bin/tiller"), ["run", "go", "--json"], project, env),
      );
      assert.match(toolCalls[0].output, /script\.js/);
      assert.equal(await run(process.execPath, ["script.js"], project, env), "42\n");
      world.git("init", "--quiet");
      world.git("commit", "--quiet", "--allow-empty", "--message=Start");
      assert.equal(await run(process.execPath, ["worktree.js"], project, env), "packed\n");

      const samples = ["agents", "calls", "memory", "runtime", "sessions", "team"].map(
        (sample) => `samples/${sample}.ts`,
      );
      cpSync(join(ROOT, "test/samples"), world.path("samples"), { recursive: true });
      const options = [
        "--noEmit",
        "--strict",
        "--module",
        "nodenext",
        "--target",
        "es2023",
        "--types",
        "node",
        "--typeRoots",
        join(ROOT, "node_modules/@types"),
      ];
      await run(join(ROOT, "node_modules/.bin/tsc"), [...options, "script.ts", "misuse.ts", ...samples], project);
    });
  }
});
