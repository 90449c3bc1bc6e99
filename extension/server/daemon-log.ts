import { createReadStream, statSync, unwatchFile, watchFile, type Stats } from "node:fs";
import { createInterface } from "node:readline";
import type * as vscode from "vscode";

const EARLIER_BYTES = 16 * 1024;
const POLL_MS = 500;

/** Copies the daemon's log file into the output channel. The daemon logs to a file because it outlives every window. */
export class DaemonLog implements vscode.Disposable {
  private file: string | undefined;
  private offset = 0;

  constructor(private readonly channel: vscode.LogOutputChannel) {}

  follow(file: string): void {
    if (this.file) return;
    this.file = file;
    const stats = statSync(file);
    this.offset = Math.max(0, stats.size - EARLIER_BYTES);
    this.copyNewLines(stats);
    watchFile(file, { interval: POLL_MS, persistent: false }, this.copyNewLines);
  }

  dispose(): void {
    if (this.file) unwatchFile(this.file, this.copyNewLines);
  }

  private readonly copyNewLines = ({ size }: Stats): void => {
    // A file that has shrunk was started afresh because it had grown too long.
    const start = size < this.offset ? 0 : this.offset;
    this.offset = size;
    if (!this.file || start === size) return;
    createInterface(createReadStream(this.file, { start, end: size - 1 }))
      .on("line", (line) => this.channel.info(`[server] ${line}`))
      .on("error", (error: Error) => this.channel.warn(error.message));
  };
}
