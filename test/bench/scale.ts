// Ten times the usual size, each row beside the usual size in the same run. Arguments name the parts to run.
// CPU time is the server's, with the programs that it waits for. It moves less with the machine's load than wall time.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execute } from "../support/store";
import { callTool, connect, say, startTiller } from "../support/tiller";
import { bash, lines, startWork } from "../support/work";
import { createWorld } from "../support/world";
import { cpuMs, liveMib, median, PROBED, residentMib } from "./gauges";

const readingOf = (pid) => ({ cpu: cpuMs(pid), wall: performance.now() });
const between = (from, to, count = 1) => ({ cpu: (to.cpu - from.cpu) / count, wall: (to.wall - from.wall) / count });

async function costOf({ pid }, work) {
  const start = readingOf(pid);
  await work();
  return between(start, readingOf(pid));
}

/** After one run that warms up. */
async function medianOf(times, measure) {
  const costs = [];
  for (let index = 0; index <= times; index++) costs.push(await measure(index));
  const of = (key) => median(costs.slice(1).map((cost) => cost[key]));
  return { cpu: of("cpu"), wall: of("wall") };
}

function report(row, usual, large) {
  const cells = (from, to) => `${from.toFixed(1)} | ${to.toFixed(1)} | ${(to / from).toFixed(2)}`;
  const [first, wall] = usual.wall
    ? [cells(usual.cpu, large.cpu), cells(usual.wall, large.wall)]
    : [cells(usual, large)];
  console.log(`| ${row} | ${first} | ${wall ?? "| |"} |`);
}

async function compare(unit, sizes, measure) {
  const [usual, large] = [await measure(sizes[0]), await measure(sizes[1])];
  const label = `${sizes.map((size) => size.toLocaleString("en-US")).join(" and ")} ${unit}`;
  for (const row of Object.keys(usual)) report(`${label}: ${row}`, usual[row], large[row]);
}

async function steps() {
  const STEPS = 5000;
  const [readings, memory] = [[], []];
  async function model({ tools }) {
    app.model.requests.fill(undefined, -2);
    if (!tools.length) {
      return say("Many files were read.");
    }
    const step = readings.push(readingOf(app.pid)) - 1;
    if (step === 200 || step === STEPS)
      memory.push({ resident: residentMib(app.pid), live: await liveMib(app.pid, app.home) });
    if (step >= STEPS) return say("Done.");
    if (step % 20 === 0) return callTool("Bash", { command: `echo ${step}` });
    if (step % 20 === 10) return callTool("Write", { file_path: `out/${step}.txt`, content: lines() });
    return callTool("Read", { file_path: "a.txt" });
  }
  const settings = { providers: { anthropic: { models: { "claude-sonnet-5-5": { contextWindow: 200_000 } } } } };
  await using app = await startTiller({
    git: true,
    files: { "a.txt": lines().repeat(15) },
    model,
    settings,
    env: PROBED,
  });
  const { run } = await app.openSession({ permissionMode: "bypassPermissions" });
  assert.equal((await run("Go.")).status, "completed");
  const compactions = app.events.filter(({ type }) => type === "context.compacted");
  const starts = compactions.map(
    ({ seq }) => app.events.filter((e) => e.type === "model.replied" && e.seq < seq).length,
  );
  assert.ok(starts.length >= 10, `only ${starts.length} compactions`);

  const over = (from, to) => between(readings[from], readings[to], to - from);
  report("A step: 100 to 200, and the last 100", over(100, 200), over(STEPS - 100, STEPS));
  // A request carries the whole context, so only stretches that fill it alike can show a growth with the turn.
  report(
    `A step: over the first five of ${starts.length} compactions, and the last five`,
    over(starts[0], starts[4]),
    over(starts.at(-5), starts.at(-1)),
  );
  report("Resident MiB at step 200, and at 5,000", memory[0].resident, memory[1].resident);
  report("Live MiB at step 200, and at 5,000", memory[0].live, memory[1].live);
  const fresh = await app.openSession();
  const turn = (runTurn) => medianOf(5, () => costOf(app, () => runTurn("More.")));
  report("A short turn: in a new session, and after those steps", await turn(fresh.run), await turn(run));
}

/** Copies of the session `first`, with all of its rows. */
async function fillStore(world, count) {
  const numbers = `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count - 1})`;
  for (const statement of [
    `insert into events select tenant, 's' || i, seq, body from n, events where session_id = 'first'`,
    `insert into sessions select tenant, 's' || i, cwd, folder_id, project, 's' || i, kind, status, archived, rank,
       active_at - i, revision + i, waiting_for, lease_holder, lease_epoch, lease_job, state_version,
       json_set(state, '$.sessionId', 's' || i, '$.activeAt', active_at - i) from n, sessions where id = 'first'`,
    `insert into marks select 1000 + i, tenant, 's' || i, seq, type from n, marks where session_id = 'first' and seq = 0`,
    `insert into search (rowid, words) select 1000 + i, 'Fix bug ' || i from n`,
  ])
    await execute(world, `${numbers} ${statement}`);
}

const sessions = () =>
  compare("sessions", [10_000, 100_000], async (count) => {
    await using world = await createWorld({ git: true, model: () => say("Done.") });
    const cwd = world.project;
    await world.cli("call", "session/create", JSON.stringify({ cwd, sessionId: "first", title: "Fix bug" }));
    await fillStore(world, count);
    const startUp = await medianOf(5, async () => {
      const start = { cpu: 0, wall: performance.now() };
      const { request, pid, kill } = await connect(world, "foreground daemon");
      await request("session/list", { cwd, limit: 1 });
      const cost = between(start, readingOf(pid));
      await sleep(300); // For the compiled code to be saved.
      await kill();
      return cost;
    });
    const app = await connect(world, "foreground daemon");
    assert.equal((await app.request("session/stats", { cwd })).total, count);
    const of = (work) => medianOf(9, () => costOf(app, work));
    const call = (method, params) => of(() => app.client.request(method, params));
    const { run } = await app.openSession();
    return {
      "start-up": startUp,
      "a list page": await call("session/list", { cwd }),
      "a search for one": await call("session/list", { cwd, query: "9876" }),
      "Needs You": await call("need/list", {}),
      "a new session": await call("session/create", { cwd }),
      "a turn": await of(() => run("Go.")),
    };
  });

const files = () =>
  compare("files", [20_000, 200_000], async (count) => {
    let [asked, written] = [undefined, 0];
    function model({ messages }) {
      if (messages.at(-1).role === "tool") return say("Done.");
      asked = readingOf(app.pid);
      if (messages.at(-1).text !== "Write.") return say("Hello.");
      return callTool("Bash", { command: `date +%N > src/0/${written++ % 20}.js` });
    }
    await using app = await startTiller({ git: true, model, env: PROBED });
    for (let made = 0; made < count; made++) {
      const folder = app.path(`src/${Math.floor(made / 100)}`);
      if (made % 100 === 0) mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `${made}.js`), `export const n = ${made};\n`);
    }
    app.git("add", "--all");
    app.git("-c", "gc.auto=0", "commit", "--quiet", "--message=Grow");
    app.git("repack", "-dq");

    const { run } = await app.openSession({ permissionMode: "bypassPermissions" });
    async function write() {
      await run("Write.");
      // A command without its snapshots would look cheap.
      const { changes, uncovered } = app.events.findLast(({ type }) => type === "files.changed");
      assert.equal(changes.length, 1, uncovered[0]?.reason);
    }
    const search = (query) => costOf(app, () => app.request("file/search", { cwd: app.project, query }));
    return {
      "the first command, with the first snapshot": await costOf(app, write),
      "the second, which starts the watch": await costOf(app, write),
      "a later turn whose command writes": await medianOf(39, () => costOf(app, write)),
      "prompt to request": await medianOf(9, async () => {
        const start = readingOf(app.pid);
        await run("Hello.");
        return between(start, asked);
      }),
      "live MiB": await liveMib(app.pid, app.home),
      "resident MiB": residentMib(app.pid),
      "the first key of an @-mention": await medianOf(1, () => search("1")),
      "each further key": await medianOf(5, (index) => search("1234.js".slice(0, 2 + index))),
    };
  });

const review = () =>
  compare("changed files", [50, 500], async (count) => {
    const rows = {};
    for (const [place, autoWorktree] of Object.entries({ "in a worktree": true, "in place": false })) {
      const texts = Array.from({ length: count }, (_, index) => [`src/${index}.txt`, lines({ 1: `File ${index}` })]);
      await using app = await startWork({ git: true, files: Object.fromEntries(texts), session: { autoWorktree } });
      await app.act(bash("sed -i 's/line 10/changed/' src/*.txt"));
      const get = async () => assert.equal((await app.changes()).length, count);
      const apply = async () => assert.equal((await app.request("diff/apply", app.sure)).paths.length, count);
      rows[`diff/get ${place}`] = await medianOf(3, () => costOf(app, get));
      rows[`diff/apply ${place}`] = await medianOf(1, async () => {
        const cost = await costOf(app, apply);
        await app.request("diff/undo", app.sure);
        return cost;
      });
    }
    return rows;
  });

const PARTS = { steps, sessions, files, review };
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
for (const name of names) assert.ok(name in PARTS, `The parts are ${Object.keys(PARTS).join(", ")}.`);
console.log("| Row | Usual, CPU ms | Large | Ratio | Usual, wall ms | Large | Ratio |");
console.log(`${"| --- ".repeat(7)}|`);
for (const name of names) await PARTS[name]();
