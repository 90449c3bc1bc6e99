import { inspect } from "node:util";

/** The server's own diagnostics. Standard output belongs to the protocol; the daemon's standard error is its log. */
export function serverLog(message: string, error?: unknown): void {
  const detail = error === undefined ? "" : `: ${inspect(error)}`;
  process.stderr.write(`${new Date().toISOString()} ${message}${detail}\n`);
}
