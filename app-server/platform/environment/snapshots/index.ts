import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { SnapshotCall, SnapshotChanges, TakenSnapshot } from "../environment";
import { SnapshotCache } from "./cache";
import { entriesOf } from "./look-up";
import { Snapshot, type SnapshotParts } from "./snapshot";
import { Watches } from "./watches";

export class Snapshots {
  private readonly open = new Map<string, Snapshot>();
  private readonly overLimit: SnapshotParts["overLimit"] = new Map();
  private readonly watches = new Watches();

  constructor(
    private readonly home: string,
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
  ) {}

  async take(call: SnapshotCall): Promise<TakenSnapshot> {
    const { snapshot, unsaved } = await Snapshot.take(call, await this.parts());
    this.open.set(snapshot.claim, snapshot);
    return { snapshotId: snapshot.claim, unsaved };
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

  forget(sessionId: string): void {
    for (const folder of entriesOf(join(this.home, "snapshots")) ?? []) new SnapshotCache(folder).forget(sessionId);
  }

  close(): Promise<void> {
    return this.watches.close();
  }

  private async parts(): Promise<SnapshotParts> {
    const { watches, overLimit } = this;
    return { home: realpathSync.native(this.home), variables: await this.variables(), watches, overLimit };
  }
}
