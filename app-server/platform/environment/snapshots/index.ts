import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { privateFolder } from "../../installation";
import { joinHostsIn, type LocalHosts } from "../../store/hosts";
import { loadSqlite } from "../../store/sqlite";
import type { SnapshotCall, SnapshotChanges, TakenSnapshot } from "../environment";
import { SnapshotCache } from "./cache";
import { entriesOf } from "./safe-fs";
import { Snapshot, type SnapshotParts } from "./snapshot";
import { Watches } from "./watches";

export class Snapshots {
  private readonly open = new Map<string, Snapshot>();
  private readonly overLimit: SnapshotParts["overLimit"] = new Map();
  private readonly watches = new Watches();
  private hosts: LocalHosts | undefined;

  constructor(
    private readonly home: string,
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
  ) {}

  async take(call: SnapshotCall): Promise<TakenSnapshot> {
    const { snapshot, unsaved } = await Snapshot.take(call, await this.parts());
    this.open.set(snapshot.snapshotFolder, snapshot);
    return { snapshotId: snapshot.snapshotFolder, unsaved };
  }

  async changesSince(snapshotId: string): Promise<SnapshotChanges> {
    const snapshot = this.open.get(snapshotId) ?? Snapshot.resume(snapshotId, await this.parts());
    this.open.set(snapshotId, snapshot);
    return snapshot.nextChanges();
  }

  release(snapshotId: string, keepsFiles = false): void {
    this.open.get(snapshotId)?.release(keepsFiles);
    this.open.delete(snapshotId);
  }

  async forget(sessionId: string): Promise<void> {
    for (const folder of entriesOf(join(this.home, "snapshots")) ?? [])
      new SnapshotCache(folder, await this.joinHosts()).forget(sessionId);
  }

  close(): Promise<void> {
    this.hosts?.leave();
    this.hosts = undefined;
    return this.watches.close();
  }

  /**
   * An environment may run where there is no store, so the processes that share these snapshots have their own host
   * locks.
   */
  private async joinHosts(): Promise<LocalHosts> {
    const open = await loadSqlite();
    // The name has no hyphen, because a hyphen marks its end in the name of a snapshot's folder.
    this.hosts ??= joinHostsIn(
      open,
      privateFolder(this.home, "locks", "snapshots"),
      `${process.pid}_${randomUUID().slice(0, 8)}`,
    );
    return this.hosts;
  }

  private async parts(): Promise<SnapshotParts> {
    const { watches, overLimit } = this;
    return {
      home: realpathSync.native(this.home),
      variables: await this.variables(),
      hosts: await this.joinHosts(),
      watches,
      overLimit,
    };
  }
}
