// The command line of the benchmark. docs/performance.md has the method.

import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isIsolated, rerunIsolated } from "./isolation.mjs";
import { measure } from "./measure.mjs";
import { isInstalled, peers, versionOf } from "./peers.mjs";
import { scenarios } from "./scenarios.mjs";
import { formatReport } from "./table.mjs";

const USAGE = "node run.mjs [--peers a,b] [--rows x,y] [--repeat N] [--json] [--patient] [--no-isolation]";
const FLAG = /** @type {const} */ ({ type: "boolean", default: false });
const TEXT = /** @type {const} */ ({ type: "string" });

try {
  process.exitCode = await main();
} catch (error) {
  console.error(`${error.message}\nUsage: ${USAGE}`);
  process.exitCode = 2;
}

/** @returns {Promise<number>} The exit status: 1 if Tiller failed a row. */
async function main() {
  const { values } = parseArgs({
    options: { peers: TEXT, rows: TEXT, repeat: TEXT, json: FLAG, patient: FLAG, "no-isolation": FLAG },
  });
  const allPeers = Object.keys(peers);
  const allRows = scenarios.flatMap(({ rows }) => Object.keys(rows));
  const names = pick("peer", values.peers, allPeers) ?? allPeers.filter(isInstalled);
  const ids = pick("row", values.rows, allRows) ?? allRows;
  const repeat = Number(values.repeat ?? 3);
  if (!Number.isInteger(repeat) || repeat < 1) throw new Error("--repeat takes a whole number from 1 up.");
  if (!isIsolated() && !values["no-isolation"]) return rerunIsolated();

  // An interrupted run exits in the ordinary way, which removes its scratch folder.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
  const rows = await measure({ names, ids, repeat, patient: values.patient });
  const report = {
    versions: Object.fromEntries(names.map((name) => [name, isInstalled(name) ? versionOf(name) : "(absent)"])),
    repeat,
    isolated: isIsolated(),
    machine: `${process.platform}-${process.arch}, ${availableParallelism()} cores, Node ${process.versions.node}`,
    rows,
  };
  console.log(values.json ? JSON.stringify(report, null, 2) : formatReport(report));
  return rows.some(({ cells }) => cells.tiller?.why || cells.tiller?.flawed) ? 1 : 0;
}

/** @param {string} kind @param {string | undefined} list @param {string[]} known */
function pick(kind, list, known) {
  const picked = list?.split(",");
  const unknown = picked?.find((item) => !known.includes(item));
  if (unknown !== undefined) throw new Error(`Unknown ${kind} "${unknown}". Choose from: ${known.join(", ")}.`);
  return picked && [...new Set(picked)];
}
