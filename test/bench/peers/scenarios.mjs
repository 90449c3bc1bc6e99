// What is measured. A scenario starts the peer afresh, fills one or more rows, and throws if the work was not done.

import { readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commandOf, isAlive, weigh } from "./processes.mjs";
import { median } from "./table.mjs";
import { callsArePaired, keepsPrefix, readTranscript } from "./transcript.mjs";
import { markOfFile, pathOfFile } from "./workspace.mjs";

/** @typedef {import('./trial.mjs').Trial} Trial */
/** @typedef {import('./table.mjs').Sample} Sample */
/**
 * @typedef {object} Scenario
 * @property {Record<string, import('./table.mjs').Unit>} rows
 * @property {(trial: Trial) => Promise<Record<string, Sample>>} run
 * @property {number} [files] Size of the repository, if not the small one.
 * @property {boolean} [isSandboxed]
 */

const SLEEP = "sleep 600";
const DONE = { text: "All steps are done." };

/** @type {Scenario[]} */
export const scenarios = [
  {
    rows: { start: "ms", "first-request": "ms", "next-request": "ms", "first-delta": "ms", "prompt-bytes": "bytes" },
    run: twoTurns,
  },
  { rows: { "big-repo-request": "ms" }, run: bigRepo, files: 20_000 },
  { rows: { "write-step": "ms" }, run: writeSteps, files: 20_000 },
  { rows: { "step-50": "ms", prefix: "%" }, run: fiftySteps },
  { rows: { "step-500": "ms" }, run: fiveHundredSteps },
  { rows: { "sandbox-step": "ms" }, run: sandboxedSteps, isSandboxed: true },
  { rows: { "read-step": "ms" }, run: readSteps },
  { rows: { "stream-20k": "ms" }, run: longStream },
  { rows: { "rss-idle": "MiB" }, run: idleMemory },
  { rows: { "rss-20": "MiB" }, run: busyMemory },
  { rows: { cancel: "ms" }, run: cancel },
  { rows: { "crash-resume": "check" }, run: crashResume },
];

/** @param {Trial} trial */
async function twoTurns(trial) {
  const spawnedAt = performance.now();
  const session = await trial.open();
  const start = timed([spawnedAt, performance.now()]);
  const first = await trial.turn(session);
  const second = await trial.turn(session);
  if (!second.requests[0].raw.includes(first.text)) throw new Error("the second request lacks the first reply");
  return {
    start,
    "first-request": timeToRequest(first),
    "next-request": timeToRequest(second),
    "first-delta": timed([second.requests[0].startedAt, second.firstTextAt]),
    "prompt-bytes": { value: Buffer.byteLength(first.requests[0].raw) },
  };
}

/** @param {Trial} trial */
async function bigRepo(trial) {
  return { "big-repo-request": timeToRequest(await trial.turn(await trial.open())) };
}

/** Each command changes a tracked file, so an agent that can rewind commands takes its snapshots. @param {Trial} trial */
async function writeSteps(trial) {
  const file = join(trial.cwd, pathOfFile(0));
  const before = readFileSync(file, "utf8");
  const steps = Array.from({ length: 10 }, (_, index) => ({
    call: trial.peer.shell(`echo '// step' ${index} ran | tee -a ${pathOfFile(0)}`),
    result: `step ${index} ran`,
  }));
  try {
    // A turn that changed code and checked nothing would be reminded to, so an untimed check ends it.
    const check = { call: trial.peer.shell("node -p 6*7"), result: "42" };
    const gaps = (await timeSteps(trial, await trial.open(), [...steps, check])).slice(0, steps.length);
    if (!steps.every(({ result }) => readFileSync(file, "utf8").includes(result)))
      throw new Error("the file lacks a line");
    return { "write-step": timed(...gaps) };
  } finally {
    writeFileSync(file, before);
  }
}

/** @param {Trial} trial */
async function fiftySteps(trial) {
  const session = await trial.open();
  const gaps = await timeSteps(trial, session, echoSteps(trial, 50));
  // Prompts tend to be rebuilt between turns, so the prefix is followed across two more.
  await trial.turn(session);
  await trial.turn(session);
  const transcripts = trial.requests.map(({ api, body }) => readTranscript(api, body));
  const kept = transcripts.slice(1).filter((next, index) => keepsPrefix(transcripts[index], next));
  return { "step-50": timed(...gaps), prefix: { value: (100 * kept.length) / (transcripts.length - 1) } };
}

/** @param {Trial} trial */
async function fiveHundredSteps(trial) {
  const gaps = await timeSteps(trial, await trial.open(), echoSteps(trial, 500));
  return { "step-500": timed(...gaps.slice(-50)) };
}

/** @param {Trial} trial */
async function sandboxedSteps(trial) {
  if (!trial.peer.confine) return { "sandbox-step": { why: "has no sandbox" } };
  // A sandbox that is really on has a network namespace of its own.
  const isConfined = {
    call: trial.peer.shell(
      `readlink /proc/self/ns/net | grep -vF '${readlinkSync("/proc/self/ns/net")}' | sed 's/^net/own network/'`,
    ),
    result: "own network:",
  };
  const gaps = await timeSteps(trial, await trial.open(), [...echoSteps(trial, 50), isConfined]);
  return { "sandbox-step": timed(...gaps.slice(0, -1)) };
}

/** @param {Trial} trial */
async function readSteps(trial) {
  const { read } = trial.peer;
  if (!read) return { "read-step": { why: "has no read tool" } };
  const steps = Array.from({ length: 20 }, (_, index) => ({
    call: read(join(trial.cwd, pathOfFile(index))),
    result: markOfFile(index),
  }));
  return { "read-step": timed(...(await timeSteps(trial, await trial.open(), steps))) };
}

/** @param {Trial} trial */
async function longStream(trial) {
  const deltas = Array.from({ length: 20_000 }, (_, index) => (index ? ` w${index}` : "Words:"));
  const turn = await trial.turn(await trial.open(), [{ deltas }]);
  return { "stream-20k": timed([turn.requests[0].startedAt, turn.endedAt]) };
}

/** @param {Trial} trial */
async function idleMemory(trial) {
  await trial.open();
  return { "rss-idle": await settledMemory(trial) };
}

/** @param {Trial} trial */
async function busyMemory(trial) {
  const sessions = new Set();
  for (let count = 0; count < 20; count++) {
    const session = await (count ? trial.newSession() : trial.open());
    await trial.turn(session);
    sessions.add(session);
  }
  if (sessions.size < 20) throw new Error(`made ${sessions.size} distinct sessions, not 20`);
  return { "rss-20": await settledMemory(trial) };
}

/** @param {Trial} trial */
async function cancel(trial) {
  const session = await trial.open();
  const { turn, child } = await beginSleeping(trial, session, []);
  const cancelledAt = performance.now();
  await Promise.all([trial.cancel(session), turn.ended]);
  if (turn.requests.length > 1) throw new Error("called the model again after the cancel");
  while (isAlive(child) && performance.now() < turn.endedAt + 1000) await trial.pause(10);
  const outcome = isAlive(child) ? { note: "child left running", flawed: true } : { note: "child gone" };
  return { cancel: { ...timed([cancelledAt, turn.endedAt]), ...outcome } };
}

/** @param {Trial} trial */
async function crashResume(trial) {
  const session = await trial.open();
  const earlier = await trial.turn(session);
  const [step] = echoSteps(trial, 1);
  const { turn } = await beginSleeping(trial, session, [{ toolCalls: [step.call] }]);
  if (!turn.requests[1].toolResults.at(-1)?.includes(step.result))
    throw new Error("the step before the crash did not run");
  await trial.killAll();

  const [{ api, body, raw, toolResults }] = (await trial.turn(await trial.open(session))).requests;
  const kept = {
    "earlier turn": raw.includes(earlier.prompt) && raw.includes(earlier.text),
    "last prompt": raw.includes(turn.prompt),
    "finished step": toolResults.some((text) => text.includes(step.result)),
  };
  const lost = Object.keys(kept).filter((part) => !kept[part]);
  const paired = callsArePaired(readTranscript(api, body));
  const note = `${lost.length ? `lost ${lost.join(" + ")}` : "history kept"}, calls ${paired ? "paired" : "unpaired"}`;
  return { "crash-resume": { note, flawed: lost.length > 0 || !paired } };
}

/** @param {[number, number][]} spans @returns {Sample} */
function timed(...spans) {
  return { value: median(spans.map(([from, to]) => to - from)), spans };
}

/** @param {import('./trial.mjs').Turn} turn */
function timeToRequest({ requests, sentAt }) {
  return timed([sentAt, requests[0].arrivedAt]);
}

/** The quotes keep a result that only repeats the command from passing for its output. @param {Trial} trial @param {number} length */
function echoSteps({ peer }, length) {
  return Array.from({ length }, (_, index) => ({
    call: peer.shell(`echo 'step' ${index} ran`),
    result: `step ${index} ran`,
  }));
}

/**
 * One turn with one call per reply. Returns the spans from the end of each reply to the next request.
 * @param {Trial} trial @param {string} session @param {{call: import('./peers.mjs').ToolCall, result: string}[]} steps
 */
async function timeSteps(trial, session, steps) {
  const { requests } = await trial.turn(session, [...steps.map(({ call }) => ({ toolCalls: [call] })), DONE]);
  return steps.map(({ result }, index) => {
    const got = requests[index + 1].toolResults.at(-1) ?? "";
    if (!got.includes(result)) throw new Error(`step ${index} returned ${JSON.stringify(got.slice(0, 100))}`);
    return [requests[index].finishedAt, requests[index + 1].arrivedAt];
  });
}

/** @param {Trial} trial @returns {Promise<Sample>} */
async function settledMemory(trial) {
  await trial.pause(1000);
  const { mebibytes, isPss } = weigh(trial.processes());
  if (!mebibytes) throw new Error("no process is left to weigh");
  return { value: mebibytes, note: isPss ? undefined : "RSS" };
}

/**
 * Begins a turn and returns once its last tool call has been sleeping for half a second.
 * @param {Trial} trial @param {string} session @param {import('./model.mjs').Reply[]} before
 */
async function beginSleeping(trial, session, before) {
  const turn = trial.begin(session, [...before, { toolCalls: [trial.peer.shell(SLEEP)] }]);
  let child;
  while (!child && !turn.endedAt) {
    await trial.pause(25);
    child = trial.processes().find((pid) => commandOf(pid) === SLEEP);
  }
  await trial.pause(500);
  if (turn.endedAt || !isAlive(child)) {
    throw new Error(
      `did not wait for \`${SLEEP}\`: ${turn.requests.at(-1)?.toolResults.at(-1)?.slice(0, 100) ?? (await turn.ended)}`,
    );
  }
  return { turn, child };
}
