import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { replaceOwnFile } from "../../../platform/durable-file";
import { privateFolder } from "../../../platform/installation";
import { removeFile } from "../../../platform/remove";

/**
 * Stores values that must survive a restart of the daemon, one file for each key. A value is on the disk when `set`
 * returns.
 */
export class DurableMap<T> {
  constructor(private readonly folder: string) {}

  get(key: string): T | undefined {
    const file = this.fileOf(key);
    return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as T) : undefined;
  }

  set(key: string, value: T): void {
    privateFolder(this.folder);
    replaceOwnFile(this.fileOf(key), JSON.stringify(value));
  }

  private fileOf(key: string): string {
    return join(this.folder, hash("sha256", key));
  }
}

export function dropOldFiles(folder: string, maxAgeMs: number): void {
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const changedAt = statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (Date.now() - changedAt > maxAgeMs) removeFile(join(folder, name));
  }
}
