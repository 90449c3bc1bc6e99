import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import type { SnapshotCall, SnapshotChanges } from "../environment";
import { within } from "../paths";
import { Snapshot } from "./snapshot";
import { Watches } from "./watches";

/** A folder that is over a limit is not looked at again for this long. */
const REST_MS = 10 * 60_000;

export class Snapshots {
  private readonly open = new Map<string, Snapshot>();
  private readonly overLimit = new Map<string, { until: number; error: TillerError }>();
  private readonly watches = new Watches();

  constructor(
    private readonly home: string,
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
  ) {}

  async take(call: SnapshotCall): Promise<string> {
    const refusal = this.overLimit.get(call.folder);
    if (refusal && refusal.until > Date.now()) throw refusal.error;
    if (within(call.folder, realpathSync.native(homedir())) !== undefined)
      throw new TillerError("tooLarge", "It holds your whole home folder.");

    const snapshot = new Snapshot(call, realpathSync.native(this.home), await this.variables(), this.watches);
    try {
      await snapshot.take();
    } catch (error) {
      snapshot.release();
      if (isKind(error, "tooLarge")) this.overLimit.set(call.folder, { until: Date.now() + REST_MS, error });
      else snapshot.cache.drop();
      throw error;
    }
    this.open.set(snapshot.claim, snapshot);
    return snapshot.claim;
  }

  async changesSince(snapshotId: string): Promise<SnapshotChanges> {
    const snapshot = this.open.get(snapshotId);
    if (!snapshot) throw new TillerError("notFound", "The snapshot is gone.");
    try {
      return await snapshot.changes();
    } catch (error) {
      if (isKind(error, "notFound")) snapshot.cache.drop();
      throw error;
    } finally {
      this.release(snapshotId);
    }
  }

  release(snapshotId: string): void {
    this.open.get(snapshotId)?.release();
    this.open.delete(snapshotId);
  }

  close(): Promise<void> {
    return this.watches.close();
  }
}
