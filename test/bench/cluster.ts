// A cluster beside a laptop's store, in one run. docs/team-server.md has the method.

import assert from "node:assert/strict";
import { addDatabase, mochaHooks, query, startWorker } from "../support/postgres";
import { startTeam } from "../support/team";
import { callTool, connect, gate, never, say } from "../support/tiller";
import { createWorld, endProcess } from "../support/world";

const [STEPS, SESSIONS, STEPS_EACH] = [200, 200, 5];
const FILES = { "a.txt": "line\n".repeat(50) };
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const stepOf = ({ messages }) => messages.filter(({ role }) => role === "tool").length;
const read = (step) => callTool("Read", { file_path: "a.txt", offset: 1 + (step % 40) });

/** From one request to the next, with a model that answers at once. */
function timedSteps() {
  const times = [];
  const model = (request) => (
    times.push(performance.now()),
    stepOf(request) < STEPS ? read(stepOf(request)) : say("Done.")
  );
  async function measure(app) {
    assert.equal((await (await app.openSession()).run("go")).status, "completed");
    return median(times.slice(1).map((time, index) => time - times[index]));
  }
  return { options: { files: FILES, model }, measure };
}

async function step(place: "sqlite" | "postgres") {
  const { options, measure } = timedSteps();
  await using world = await createWorld(options);
  if (place === "postgres") await addDatabase(world).then(() => Promise.all([startWorker(world), startWorker(world)]));
  return await measure(await connect(world));
}

async function stepOnMachine() {
  const { options, measure } = timedSteps();
  await using team = await startTeam(options);
  const [acme] = await Promise.all([team.addTenant("acme"), team.addWorker(), team.addWorker()]);
  await acme.pair("laptop");
  return await measure(await acme.open("laptop"));
}

/** No session's first request is answered until all have been made. */
async function crowd(place: "sqlite" | "postgres") {
  const all = gate();
  let [waiting, startedAt] = [0, 0];
  async function model(request) {
    if (!stepOf(request) && ++waiting === SESSIONS) all.open((startedAt = performance.now()));
    await all.until;
    return stepOf(request) < STEPS_EACH ? read(stepOf(request)) : say("Done.");
  }
  await using world = await createWorld({ files: FILES, model, settings: { maxConcurrentSessions: SESSIONS } });
  if (place === "postgres") await addDatabase(world).then(() => Promise.all([startWorker(world), startWorker(world)]));
  const app = await connect(world);
  const ends = [];
  const ended = gate();
  app.client.on(
    "session/event",
    ({ event }) => event.type === "turn.ended" && ends.push(event) === SESSIONS && ended.open(),
  );
  await Promise.all(Array.from({ length: SESSIONS }, async () => (await app.openSession()).start("go")));
  await ended.until;
  assert.ok(ends.every(({ status }) => status === "completed"));
  return (performance.now() - startedAt) / (SESSIONS * STEPS_EACH);
}

async function takeover() {
  await using team = await startTeam({ model: [say("Hm", { until: never }), say("Done.")] });
  const [workers, app] = [await Promise.all([team.addWorker(), team.addWorker()]), await connect(team)];
  await (await app.openSession()).start("go");
  await app.nextDelta();
  const [{ lease_holder }] = await query(team.env.TILLER_DATABASE_URL, "select lease_holder from sessions");
  const killedAt = performance.now();
  await endProcess(workers.find(({ log }) => log()[0].host === lease_holder).child, "SIGKILL");
  await app.nextEvent("turn.ended");
  return (performance.now() - killedAt) / 1000;
}

await mochaHooks.beforeAll.call({ timeout: () => undefined });
try {
  const ms = (value) => `${value.toFixed(1)} ms`;
  const beside = (cluster, laptop) => `${ms(cluster)}, and ${ms(laptop)} on SQLite (${ms(cluster - laptop)} more)`;
  console.log(`A step: ${beside(await step("postgres"), await step("sqlite"))}`);
  console.log(`A step on a lent machine: ${ms(await stepOnMachine())}`);
  console.log(`A step among ${SESSIONS} sessions: ${beside(await crowd("postgres"), await crowd("sqlite"))}`);
  console.log(`Takeover after kill -9: ${(await takeover()).toFixed(1)} s`);
} finally {
  await mochaHooks.afterAll();
}
