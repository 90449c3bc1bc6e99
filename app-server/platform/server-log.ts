import { inspect } from "node:util";
import { Masker } from "./secrets/masker";

let fields: object | undefined;
/** One for each server in this process. */
const maskers = new Set<() => Masker>();

/** Keeps a server's secrets out of the log, until the returned function is called. */
export function maskInServerLog(masker: () => Masker): () => void {
  maskers.add(masker);
  return () => void maskers.delete(masker);
}

function masked(text: string): string {
  return new Masker().mask([...maskers].reduce((rest, masker) => masker().mask(rest), text));
}

/** From here on each line is a JSON object with these fields, for a log collector. */
export function logAsJson(constant: object): void {
  fields = constant;
}

/** The server's own diagnostics. Standard output belongs to the protocol; the daemon's standard error is its log. */
export function serverLog(text: string, error?: unknown): void {
  const time = new Date().toISOString();
  const message = masked(text);
  const detail = error === undefined ? undefined : masked(inspect(error));
  const line = fields
    ? JSON.stringify({ time, level: detail ? "error" : "info", message, error: detail, ...fields })
    : `${time} ${message}${detail ? `: ${detail}` : ""}`;
  process.stderr.write(`${line}\n`);
}
