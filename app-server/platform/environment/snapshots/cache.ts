// The private git directories that snapshots are kept in. They are only a cache: what a checkpoint needs is copied out
// of them, so one that is too big, damaged or left by a killed process is simply thrown away.

import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { serverLog } from "../../server-log";
import { isProcessAlive } from "../shell";

const FILES = {
  HEAD: "ref: refs/heads/none\n",
  config: `[core]
repositoryformatversion = 0
fsync = none
compression = 1
longpaths = true
precomposeunicode = true
filemode = ${process.platform !== "win32"}
`,
  // A project's .gitattributes would otherwise rewrite line ends, and run filters.
  "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
  "info/exclude": "node_modules/\n.venv/\n__pycache__/\n",
};
/** Bytes are entered here before they are written, so that the size is known without a walk. */
const LEDGER = "ledger";

export function nameFor(path: string): string {
  return createHash("sha256").update(path).digest("hex").slice(0, 16);
}

export class SnapshotCache {
  constructor(readonly folder: string) {}

  /** A file name of this process's own, which also shows that the cache is in use. */
  claim(maxBytes: number): string {
    const { isInUse, hasLeftovers } = this.users();
    if (!isInUse && (hasLeftovers || this.size() > maxBytes)) this.drop();
    if (!fs.existsSync(this.at(LEDGER))) this.create();
    const claim = this.at("claims", `${process.pid}-${randomUUID()}`);
    fs.mkdirSync(claim, { recursive: true });
    return claim;
  }

  /** Makes room for `bytes` by dropping the caches of the projects that were used longest ago. */
  reserve(bytes: number, maxBytes: number): void {
    fs.appendFileSync(this.at(LEDGER), `${bytes}\n`);
    const all = fs.readdirSync(dirname(this.folder)).map((name) => new SnapshotCache(join(dirname(this.folder), name)));
    let total = 0;
    for (const cache of all.sort((a, b) => b.usedAt() - a.usedAt())) {
      total += cache.size();
      const { isInUse, hasLeftovers } = cache.users();
      if (!isInUse && (total > maxBytes || hasLeftovers || basename(cache.folder).startsWith("gone"))) cache.drop();
    }
  }

  drop(): void {
    const gone = join(dirname(this.folder), `gone-${randomUUID()}`);
    if (fs.existsSync(this.folder)) fs.renameSync(this.folder, gone);
    rm(gone, { recursive: true, force: true }).catch((error: unknown) => serverLog(`Cannot remove ${gone}`, error));
  }

  at(...names: string[]): string {
    return join(this.folder, ...names);
  }

  private create(): void {
    for (const name of ["objects", "refs", "info", "claims"]) fs.mkdirSync(this.at(name), { recursive: true });
    for (const [name, text] of Object.entries(FILES)) fs.writeFileSync(this.at(name), text);
    fs.appendFileSync(this.at(LEDGER), "");
  }

  private users(): { isInUse: boolean; hasLeftovers: boolean } {
    const claims = fs.existsSync(this.at("claims")) ? fs.readdirSync(this.at("claims")) : [];
    const alive = claims.map((name) => isProcessAlive(parseInt(name)));
    return { isInUse: alive.includes(true), hasLeftovers: alive.includes(false) };
  }

  private size(): number {
    const lines = fs.existsSync(this.at(LEDGER)) ? fs.readFileSync(this.at(LEDGER), "utf8").split("\n") : [];
    return lines.reduce((sum, line) => sum + Number(line), 0);
  }

  private usedAt(): number {
    return fs.statSync(this.at("claims"), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }
}
