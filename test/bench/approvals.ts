// Counts the approvals that ten ordinary tasks take in each mode. docs/approvals.md has the method.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { parseArgs } from "node:util";
import { callTools, say, startTiller } from "../support/tiller";
import { FILES, TASKS } from "./approval-tasks";

const MODES = { Ask: "default", Edit: "acceptEdits", Auto: "auto" } as const;
const MAX_IN_AUTO = 1;
const { values: options } = parseArgs({ options: { mode: { type: "string" }, verbose: { type: "boolean" } } });

/** The projects have a home of their own, so they are told where this machine gets its packages. */
function packageVariables() {
  const setting = (program: string, name: string) =>
    spawnSync(program, ["config", "get", name], { encoding: "utf8" }).stdout?.trim() || undefined;
  const inherited = Object.entries(process.env).filter(([name]) =>
    /^(PIP_|SSL_CERT_|NODE_EXTRA_CA_CERTS$|(https?|no)_proxy$)/i.test(name),
  );
  return {
    npm_config_registry: setting("npm", "registry"),
    PIP_INDEX_URL: setting("pip", "global.index-url"),
    PIP_EXTRA_INDEX_URL: setting("pip", "global.extra-index-url"),
    ...Object.fromEntries(inherited),
  };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Allows each request once, and saves no rule. Returns each task's number of approvals. */
async function measure(mode: keyof typeof MODES): Promise<number[]> {
  const replies = [];
  const model = () => replies.shift() ?? say("Done.");
  await using app = await startTiller({ files: FILES, env: packageVariables(), model });
  const commit = "git init -qb main && git add -A && git commit -qm Start";
  const setUps = {
    shop: `npm install && ${commit} && git init -q --bare ../remote.git && git remote add origin ../remote.git`,
    ledger: `python3 -m venv .venv && .venv/bin/pip install -r requirements.txt && ${commit}`,
  };
  for (const [project, script] of Object.entries(setUps)) {
    const cwd = app.path(`../${project}`);
    execFileSync("sh", ["-c", script], { cwd, env: app.env, stdio: "pipe" });
    await app.request("folder/trust", { cwd, trusted: true });
  }

  const counts = [];
  for (const task of TASKS) {
    const cwd = app.path(`../${task.project}`);
    const chat = await app.openSession({ cwd, permissionMode: MODES[mode], autoWorktree: task.inWorktree });
    replies.push(...task.replies(chat.workDir, await freePort()).map((calls) => callTools(...calls)));
    await chat.start(task.name);
    const asked = [];
    for (;;) {
      const event = await app.nextOfAnyType(({ sessionId }) => sessionId === chat.sessionId);
      if (event.type === "turn.ended") break;
      if (event.type !== "approval.requested") continue;
      asked.push(event.subject);
      await app.request("approval/resolve", { approvalId: event.approvalId, decision: "allow" });
    }
    const results = app.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
    const output = results.map(({ text }) => text).join("\n");
    console.error(`${mode}: ${task.name}`, asked);
    if (options.verbose) console.error(output);
    assert.equal(replies.length, 0, "The turn ended before its last call.");
    task.check({ output, world: app, branch: (await chat.state()).worktree?.branch });
    counts.push(asked.length);
  }
  return counts;
}

const modes = Object.keys(MODES).filter((mode) => mode === (options.mode ?? mode)) as (keyof typeof MODES)[];
assert.ok(modes.length, `--mode takes one of ${Object.keys(MODES).join(", ")}.`);
const columns: Record<string, number[]> = {};
for (const mode of modes) columns[mode] = await measure(mode);

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);
const printRow = (...cells: unknown[]) => console.log(`| ${cells.join(" | ")} |`);
printRow("Task", ...modes);
printRow("---", ...modes.map(() => "---"));
for (const [index, { name }] of TASKS.entries()) printRow(name, ...modes.map((mode) => columns[mode][index]));
printRow("All ten", ...modes.map((mode) => sum(columns[mode])));
assert.ok(sum(columns.Auto ?? []) <= MAX_IN_AUTO, `Auto may take at most ${MAX_IN_AUTO} approval.`);
