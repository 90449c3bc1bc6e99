// Folds samples into cells, and prints the cells as a Markdown table.

/** @typedef {'ms' | 'MiB' | 'bytes' | '%' | 'check'} Unit Less is better, except for `%`. A `check` has only a note. */
/**
 * @typedef {object} Sample
 * @property {number} [value]
 * @property {[number, number][]} [spans] For a time: the stretches that it is the median of.
 * @property {string} [note]
 * @property {boolean} [flawed] Measured, but with a wrong outcome, so it takes no part in a ratio.
 * @property {string} [why] Why there is no measurement.
 */
/** @typedef {Sample & {samples: Sample[]}} Cell */
/** @typedef {{id: string, unit: Unit, cells: Record<string, Cell>, ratio?: {value: number, peer: string}}} Row */
/** @typedef {{versions: Record<string, string>, repeat: number, isolated: boolean, machine: string, rows: Row[]}} Report */

/** @param {number[]} values */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** @param {string} id @param {Unit} unit @param {Record<string, Sample[]>} samplesByPeer @returns {Row} */
export function foldRow(id, unit, samplesByPeer) {
  const cells = Object.fromEntries(Object.entries(samplesByPeer).map(([peer, samples]) => [peer, foldCell(samples)]));
  const sound = Object.keys(cells).filter((peer) => cells[peer].value !== undefined && !cells[peer].flawed);
  const [best] = sound
    .filter((peer) => peer !== "tiller")
    .sort((a, b) => (cells[a].value - cells[b].value) * (unit === "%" ? -1 : 1));
  const ratio =
    best && sound.includes("tiller") ? { value: cells.tiller.value / cells[best].value, peer: best } : undefined;
  return { id, unit, cells, ratio };
}

/** The worst outcome speaks for the cell: one failure leaves it without a number. @param {Sample[]} samples @returns {Cell} */
function foldCell(samples) {
  const failed = samples.find(({ why }) => why);
  if (failed) return { why: failed.why, samples };
  const { value, note, flawed } = samples.find((sample) => sample.flawed) ?? samples[0];
  return { value: value && median(samples.map((sample) => sample.value)), note, flawed, samples };
}

/** @param {Report} report */
export function formatReport({ versions, repeat, isolated, machine, rows }) {
  const names = Object.keys(versions);
  const withRatio = (/** @type {string[]} */ cells, /** @type {string} */ last) =>
    versions.tiller ? [...cells, last] : cells;
  const head = withRatio(["row", ...names.map((name) => `${name} ${versions[name]}`)], "tiller / best peer");
  const body = rows.map(({ id, unit, cells, ratio }) =>
    withRatio(
      [unit === "check" ? id : `${id} (${unit})`, ...names.map((name) => formatCell(cells[name], repeat))],
      ratio ? `${ratio.value.toFixed(2)} (${ratio.peer})` : "",
    ),
  );
  const lines = [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`);
  const legend = `Medians of ${repeat}; "n=" marks a slow row that was repeated less. ${machine}.`;
  return [...lines, "", isolated ? legend : `${legend} Not isolated from the network.`].join("\n");
}

/** @param {Cell} cell @param {number} repeat */
function formatCell({ value, note, why, samples }, repeat) {
  if (why) return `— ${why.replace(/[\s|]+/g, " ").slice(0, 160)}`;
  const number = value?.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 1 : 0 });
  return [number, note, samples.length < repeat && `n=${samples.length}`].filter(Boolean).join("; ");
}
