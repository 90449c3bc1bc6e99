import { inspect } from "node:util";

let fields: object | undefined;

/** From here on each line is a JSON object with these fields, for a log collector. */
export function logAsJson(constant: object): void {
  fields = constant;
}

/** The server's own diagnostics. Standard output belongs to the protocol; the daemon's standard error is its log. */
export function serverLog(message: string, error?: unknown): void {
  const [time, detail] = [new Date().toISOString(), error === undefined ? undefined : inspect(error)];
  const line = fields
    ? JSON.stringify({ time, level: detail ? "error" : "info", message, error: detail, ...fields })
    : `${time} ${message}${detail ? `: ${detail}` : ""}`;
  process.stderr.write(`${line}\n`);
}
