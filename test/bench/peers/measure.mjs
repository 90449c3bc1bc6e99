// Schedules the trials: every peer takes its turn at a scenario before the next scenario begins.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isInstalled } from "./peers.mjs";
import { scenarios } from "./scenarios.mjs";
import { foldRow } from "./table.mjs";
import { runTrial } from "./trial.mjs";
import { makeRepo } from "./workspace.mjs";

/** @typedef {import('./table.mjs').Sample} Sample */

const CAP_SECONDS = 60;
const PATIENT_CAP_SECONDS = 600;
const SLOW_SECONDS = 6;
const SMALL_REPO = 20;

/**
 * @param {{names: string[], ids: string[], repeat: number, patient: boolean}} plan `patient` lifts the time limits.
 * @returns {Promise<import('./table.mjs').Row[]>}
 */
export async function measure({ names, ids, repeat, patient }) {
  const chosen = scenarios.filter(({ rows }) => ids.some((id) => id in rows));
  const entries = chosen.map((scenario) => ({
    scenario,
    runs: names.map((name) => ({ name, results: [], isOver: false })),
  }));
  const scratch = newScratch();

  for (let round = 0; round < repeat; round++) {
    for (const { scenario, runs } of entries) {
      // Each round another peer goes first.
      for (const run of runs.map((_, index) => runs[(index + round) % runs.length])) {
        if (run.isOver) continue;
        const { result, seconds } = await sample(
          scratch,
          run.name,
          scenario,
          patient ? PATIENT_CAP_SECONDS : CAP_SECONDS,
        );
        run.results.push(result);
        run.isOver = Object.values(result).some(({ why }) => why) || (!patient && seconds > SLOW_SECONDS);
        console.error(
          `${round + 1}/${repeat} ${run.name} ${Object.keys(scenario.rows).join(",")} ${seconds.toFixed(1)} s`,
        );
      }
    }
  }
  return entries.flatMap(({ scenario, runs }) =>
    Object.entries(scenario.rows)
      .filter(([id]) => ids.includes(id))
      .map(([id, unit]) =>
        foldRow(
          id,
          unit,
          Object.fromEntries(runs.map(({ name, results }) => [name, results.map((result) => result[id])])),
        ),
      ),
  );
}

export function newScratch() {
  const scratch = mkdtempSync(join(tmpdir(), "tiller-bench-"));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  return scratch;
}

/** @param {string} scratch @param {string} name @param {import('./scenarios.mjs').Scenario} scenario */
export async function prepareFolders(scratch, name, { files = SMALL_REPO, isSandboxed }) {
  return { ...(await usedHome(scratch, name)), cwd: repoOf(scratch, files), isSandboxed };
}

/**
 * @param {string} scratch @param {string} name @param {import('./scenarios.mjs').Scenario} scenario @param {number} capSeconds
 * @returns {Promise<{result: Record<string, Sample>, seconds: number}>}
 */
async function sample(scratch, name, scenario, capSeconds) {
  const { rows, run } = scenario;
  let startedAt = performance.now();
  let result;
  try {
    if (!isInstalled(name))
      throw new Error(name === "tiller" ? "TILLER_BIN names no program" : "not installed: run npm run bench:install");
    const folders = await prepareFolders(scratch, name, scenario);
    startedAt = performance.now();
    result = await runTrial(name, folders, capSeconds, run);
  } catch (error) {
    result = Object.fromEntries(Object.keys(rows).map((id) => [id, { why: error.message || String(error) }]));
  }
  return { result, seconds: (performance.now() - startedAt) / 1000 };
}

/** @param {string} scratch @param {number} files */
function repoOf(scratch, files) {
  const folder = join(scratch, `repo-${files}`);
  if (!existsSync(folder)) makeRepo(folder, files);
  return folder;
}

/**
 * Puts the peer's home back as one untimed turn left it, so that no trial pays for a first run or for the trials before it.
 * @param {string} scratch @param {string} name
 */
async function usedHome(scratch, name) {
  const live = join(scratch, name);
  const saved = `${live}.saved`;
  const folders = { home: join(live, "home"), tmp: join(live, "tmp") };
  rmSync(live, { recursive: true, force: true });
  if (existsSync(saved)) {
    execFileSync("cp", ["-a", saved, live]);
    return folders;
  }
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true });
  await runTrial(name, { ...folders, cwd: repoOf(scratch, SMALL_REPO) }, CAP_SECONDS, async (trial) => {
    await trial.turn(await trial.open());
    await trial.pause(500); // Writes that trail the turn must not be cut short.
  });
  execFileSync("cp", ["-a", live, saved]);
  return folders;
}
