// Thirty sessions on the daemon for MINUTES (20), with all that can go wrong. SEED picks the choices, not their timing.
// The daemon is killed only in the first half, so that the second shows what one process accumulates.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createConnection } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { Client } from "../../shared/client/client";
import { ReconnectingConnection } from "../../shared/client/reconnect";
import { followSession } from "../../shared/client/follow";
import { TillerError } from "../../shared/protocol/errors";
import { agentNameIn, callTool, callTools, delegate, refuse, say } from "../support/tiller";
import { createWorld } from "../support/world";
import { cpuMs, descendantsOf, handlesOf, liveMib, median, PROBED, residentMib, runningProcesses } from "./gauges";

const MINUTES = Number(process.env.MINUTES ?? 20);
const SEED = Number(process.env.SEED ?? 1);
// In a shorter run, one pool of shells can last through a whole quarter, and would be taken for a leak.
assert.ok(MINUTES >= 4 && Number.isInteger(SEED), "MINUTES must be 4 or more, and SEED a whole number");

const [CHATS, WORKERS, CLIENTS] = [27, 3, 3];
/** Means. */
const SECONDS_BETWEEN = { inputs: 1, disconnects: 5, kills: 15, samples: 1 };
const FAULT_SHARE = 0.06;
/** From the second quarter of the calm half to its last. The first is the process warming up. */
const ALLOWED = { residentRatio: 1.15, liveRatio: 1.1, handles: 8 };
/** The shell that starts commands, and the two processes of the next command, which wait. */
const IDLE_SHELLS = 3;
/** The Watchdog's, which comes and goes with the workers' work. */
const TIMERS = 1;
const SETTLE_MS = 120_000;

let seed = SEED;
const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
const pick = (items) => items[Math.floor(random() * items.length)];
let lastNumber = 0;

const counts = { requests: 0, faults: 0, kills: 0, disconnects: 0 };
const acknowledged = { messages: [], triggers: [], goals: [] };
const readByModel = new Set();
const failures = [];
const check = (holds, failure) => holds || failures.push(failure);

function model(request) {
  world.model.requests.fill(undefined, -10);
  counts.requests++;
  if (random() < FAULT_SHARE) {
    counts.faults++;
    return pick([refuse(529, "Overloaded"), refuse(429, "Slow down"), say("As I was", { breaksOff: true })]);
  }
  if (!request.tools.length) return say("Work goes on.");
  for (const { text } of request.messages) for (const mark of text.match(/#\d+#/g) ?? []) readByModel.add(mark);
  if (random() < (request.messages.at(-1).role === "tool" ? 0.7 : 0.2))
    return say("That part is done. ".repeat(8), { pace: () => sleep(10) });

  const number = ++lastNumber;
  const command = `echo ${number} >> ${runs}; seq 1000; sleep 0.${number % 5}`;
  const replies = [
    callTool("Bash", { command }),
    callTools(["Bash", { command }], ["Read", { file_path: "README.md" }], ["Grep", { pattern: "Shop" }]),
    callTool("Bash", { command: `${command}; sleep 3`, run_in_background: true }),
    callTool("Write", { file_path: `notes/${number}.md`, content: `Note ${number}\n` }),
  ];
  const child = callTools(delegate(`part-${number}`, { run_in_background: random() < 0.5 }));
  return pick(agentNameIn(request) === "main" ? [...replies, child] : replies);
}

await using world = await createWorld({
  git: true,
  files: { "README.md": "# Shop\n".repeat(300) },
  model,
  env: PROBED,
  // A small window, so that a conversation reaches its full size early and what grows after that is a leak.
  settings: { providers: { anthropic: { models: { "claude-sonnet-5-5": { contextWindow: 24_000 } } } } },
});
const runs = join(world.base, "runs");
world.writeFile(runs, "");

let daemon;
let starting;
async function startDaemon() {
  const { stdout, stderr } = await world.cli("daemon", "start");
  assert.equal(stderr, "");
  return JSON.parse(stdout);
}

/** A window, which starts the daemon when there is none. */
async function openClient() {
  let socket;
  async function dial() {
    daemon = await (starting ??= startDaemon());
    socket = createConnection(daemon.socket).on("error", () => undefined);
    await once(socket, "connect").catch(({ message }) => Promise.reject(new TillerError("unavailable", message)));
    const connection = createMessageConnection(socket, socket);
    const closed = new Promise<void>((resolve) => socket.once("close", resolve)).then(() => connection.dispose());
    connection.listen();
    return { connection, closed, close: socket.destroy.bind(socket) };
  }
  const connection = await ReconnectingConnection.open({ dial });
  const client = new Client(connection);
  /** As they come off the wire, before `followSession` could hide a repeat. */
  const heard = new Map();
  client.on("session/event", ({ sessionId, event }) => heard.get(sessionId).ids.push(event.id));

  /** For what is safe to repeat. */
  async function request(method, params) {
    for (;;) {
      try {
        return await client.request(method, params);
      } catch (error) {
        if (error.kind !== "unavailable") throw error;
      }
    }
  }
  // Every window answers, and one of them wins.
  const allow = ({ approvalId }) =>
    request("approval/resolve", { approvalId, decision: "allow" }).catch((error) =>
      check(error.kind === "alreadyResolved", `approval/resolve: ${error.message}`),
    );
  function follow(sessionId) {
    heard.set(sessionId, { ids: [] });
    return followSession(client, sessionId, (update) => {
      if (update.type === "snapshot") {
        heard.get(sessionId).afterSeq = update.snapshot.state.seq;
        update.snapshot.state.approvals.forEach(allow);
      }
      if (update.type === "event" && update.event.type === "approval.requested") allow(update.event);
    });
  }
  return { request, follow, heard, disconnect: () => socket.destroy(), close: () => connection.close() };
}

const clients = await Promise.all(Array.from({ length: CLIENTS }, openClient));
const request = (method, params) => pick(clients).request(method, params);
const cwd = world.project;
const sessionIds = [];
for (let index = 0; index < CHATS; index++) {
  const options = { permissionMode: index % 3 ? "bypassPermissions" : "default", autoWorktree: index % 4 === 0 };
  sessionIds.push((await request("session/create", { cwd, ...options })).sessionId);
}
for (let index = 0; index < WORKERS; index++)
  sessionIds.push((await request("worker/start", { cwd, title: `Job ${index}`, task: "Keep watch." })).worker.workerId);
for (const sessionId of sessionIds) {
  await request("thread/subscribe", { sessionId, threadId: sessionId });
  for (const { follow } of clients) await follow(sessionId);
}

async function sendMessage(sessionId, mark) {
  await request(pick(["turn/start", "turn/steer"]), { sessionId, text: `See to ${mark}.`, messageId: mark });
  acknowledged.messages.push({ sessionId, mark });
}

/** Some senders deliver twice. */
async function sendTrigger(sessionId, mark) {
  const trigger = { cwd, source: "ci", id: mark, threadId: sessionId, text: `Run ${mark} failed.` };
  await Promise.all(Array.from({ length: pick([1, 2]) }, () => request("trigger/ingest", trigger)));
  acknowledged.triggers.push({ sessionId, mark });
}

const gettingGoal = new Set();
/** Its check fails once, and then passes. */
async function setGoal(sessionId, mark) {
  if (gettingGoal.has(sessionId)) return;
  gettingGoal.add(sessionId);
  const [objective, flag] = [`Reach ${mark}.`, `'${join(world.base, mark)}'`];
  if ([null, "complete"].includes((await request("goal/get", { sessionId })).status)) {
    await request("goal/set", { sessionId, objective, check: `test -e ${flag} || ! touch ${flag}` });
    acknowledged.goals.push({ sessionId, objective });
  }
  gettingGoal.delete(sessionId);
}

const everSeen = new Set();
function noteProcesses() {
  const processes = descendantsOf(daemon.pid);
  for (const { id } of processes) everSeen.add(id);
  return processes.map(({ id }) => id);
}

async function kill() {
  const { pid } = await starting;
  noteProcesses();
  starting = world.ended(pid).then(startDaemon);
  process.kill(pid, "SIGKILL");
  counts.kills++;
  daemon = await starting;
}

async function repeat(seconds, until, act) {
  for (;;) {
    await sleep(Math.max(0, Math.min(2000 * seconds * random(), until - Date.now())));
    if (Date.now() >= until) return;
    await act();
  }
}

const quarters = [];
async function measure() {
  const [cpuBefore, since] = [cpuMs(daemon.pid), Date.now()];
  for (let left = 3; left >= 0; left--) {
    const samples = [];
    await repeat(SECONDS_BETWEEN.samples, end - (left * (end - half)) / 4, () =>
      samples.push({ resident: residentMib(daemon.pid), handles: handlesOf(daemon.pid), processes: noteProcesses() }),
    );
    const of = (key) => samples.map((sample) => sample[key]);
    quarters.push({
      resident: Math.round(median(of("resident"))),
      live: Number((await liveMib(daemon.pid, world.home)).toFixed(1)),
      // Work under way holds some of these, and a leak raises the floor.
      handles: Math.min(...of("handles")),
      // No command lasts for a quarter, nor does the shell that starts them.
      lasting: of("processes")[0].filter((id) => of("processes").at(-1).includes(id)).length,
    });
  }
  return (cpuMs(daemon.pid) - cpuBefore) / (Date.now() - since);
}

const [half, end] = [0.5, 1].map((share) => Date.now() + share * MINUTES * 60_000);
const inputs = [];
const [cores] = await Promise.all([
  repeat(SECONDS_BETWEEN.kills, half, kill).then(measure),
  repeat(SECONDS_BETWEEN.disconnects, end, () => (counts.disconnects++, pick(clients).disconnect())),
  repeat(SECONDS_BETWEEN.inputs, end, () => {
    const send = pick([sendMessage, sendMessage, sendMessage, sendTrigger, sendTrigger, setGoal]);
    const sent = send(pick(sessionIds), `#${++lastNumber}#`);
    inputs.push(sent.catch((error) => failures.push(`${send.name}: ${error.message}`)));
  }),
]);
await Promise.all(inputs);

async function unsettled() {
  const states = await Promise.all(
    sessionIds.map(async (id) => (await request("session/get", { sessionId: id })).state),
  );
  const { items: pending } = await request("trigger/list", { fates: ["pending"] });
  const busy = states.filter(
    ({ turn, tasks, background, inbox }) =>
      turn || tasks.length || background.length || inbox.some(({ delivery }) => delivery !== "later"),
  );
  return [...busy.map(({ sessionId }) => sessionId), ...pending.map(({ triggerId }) => triggerId)];
}
for (const until = Date.now() + SETTLE_MS; Date.now() < until && (await unsettled()).length;) await sleep(500);
await sleep(3000);
for (const id of await unsettled()) failures.push(`${id} never came to rest`);

async function logOf(sessionId) {
  const log = [];
  while (log[0]?.seq !== 1)
    log.unshift(...(await request("session/events", { sessionId, beforeSeq: log[0]?.seq, limit: 1000 })).events);
  return log;
}
const ofType = (log, type) => log.filter((event) => event.type === type);
const logs = new Map();
for (const sessionId of sessionIds) {
  logs.set(sessionId, await logOf(sessionId));
  for (const { task } of ofType(logs.get(sessionId), "task.started")) logs.set(task.taskId, await logOf(task.taskId));
}

for (const { sessionId, mark } of [...acknowledged.messages, ...acknowledged.triggers]) {
  const delivered = ofType(logs.get(sessionId), "message.delivered").map(({ message }) => message.text);
  const times = delivered.join().split(mark).length - 1;
  check(times === 1, `${mark} arrived ${times} times in ${sessionId}`);
  check(readByModel.has(mark), `${mark} never reached the model of ${sessionId}`);
}
for (const { sessionId, objective } of acknowledged.goals) {
  const log = logs.get(sessionId);
  const at = log.findLastIndex(({ terms }) => terms?.objective === objective);
  const next = log.slice(at + 1).find(({ type, changes }) => type === "goal.set" || changes?.status === "complete");
  check(at >= 0 && next?.type === "goal.updated", `"${objective}" was not completed in ${sessionId}`);
}
for (const [index, { heard }] of clients.entries()) {
  for (const [sessionId, { afterSeq, ids }] of heard) {
    const logged = logs.get(sessionId).map(({ id }) => id);
    check(ids.join() === logged.slice(afterSeq).join(), `client ${index} did not hear the log of ${sessionId}`);
  }
}
for (const [sessionId, log] of logs) {
  const idsOf = (type, idOf) => ofType(log, type).map(idOf).sort().join();
  const calls = idsOf("model.replied", ({ parts }) => parts.flatMap(({ call }) => call?.callId ?? []));
  const results = idsOf("tool.finished", ({ callId }) => callId);
  check(
    calls.split(",").filter(Boolean).sort().join() === results,
    `a call of ${sessionId} has not exactly one result`,
  );
  const [started, ended] = ["task.started", "task.ended"].map((type) => idsOf(type, (one) => (one.task ?? one).taskId));
  check(started === ended, `an agent of ${sessionId} did not report exactly once`);
  for (const { status, error } of ofType(log, "turn.ended"))
    check(status === "completed", `a turn of ${sessionId} ended ${status}: ${error?.message}`);
}
const ran = world.readFile(runs).split("\n").filter(Boolean);
check(new Set(ran).size === ran.length, "a command ran twice");
check(Object.values(acknowledged).every(({ length }) => length) && ran.length && counts.kills, "too little happened");

const [, early, , late] = quarters;
check(late.resident <= ALLOWED.residentRatio * early.resident, "resident memory does not level off");
check(late.live <= ALLOWED.liveRatio * early.live, "live memory does not level off");
check(late.handles <= early.handles + ALLOWED.handles, "file handles leak");
check(late.lasting <= TIMERS, "processes leak");
const atRest = { handles: handlesOf(daemon.pid), processes: noteProcesses().length };
check(atRest.processes <= IDLE_SHELLS + TIMERS, "processes are left at rest");

for (const { close } of clients) close();
await world.cli("daemon", "stop");
await world.ended(daemon.pid);
await sleep(2000);
for (const { id, name } of runningProcesses()) check(!everSeen.has(id), `${name} outlived its daemon: ${id}`);
for (const line of world.readFile(daemon.log).trim().split("\n"))
  check(/is listening|Exiting, because/.test(line), `the daemon logged: ${line}`);
world.model.verify();

const events = [...logs.values()].flat();
console.log(`${MINUTES} minutes, seed ${SEED}. In the calm half the daemon used ${cores.toFixed(2)} cores.`);
console.log({
  ...counts,
  ...Object.fromEntries(Object.entries(acknowledged).map(([name, { length }]) => [name, length])),
  children: logs.size - sessionIds.length,
  commands: ran.length,
  cutByKills: events.filter(({ status }) => status === "unknown").length,
  approvals: ofType(events, "approval.resolved").length,
  compactions: ofType(events, "context.compacted").length,
  events: events.length,
  atRest,
});
console.log("Each quarter of the calm half, with memory in MiB:");
console.table(quarters);
assert.deepEqual(failures, []);
console.log("Nothing was lost, repeated or leaked.");
