import { hash } from "node:crypto";
import { TenantTable } from "./side-tables";

const LARGE_BYTES = 1024 * 1024;
/** What was stored this recently may belong to the change that is being recorded. */
const IN_USE_MS = 60_000;

export function imageIdOf(bytes: Uint8Array): string {
  return hash("sha256", bytes);
}

/**
 * The contents of files before and after a session's changes. Unlike a log, they are evicted to stay within a quota.
 */
export class FileImages extends TenantTable {
  async put(sessionId: string, bytes: Uint8Array): Promise<string> {
    const id = imageIdOf(bytes);
    const used_at = Date.now();
    await this.db
      .insertInto("file_images")
      .values({
        tenant: this.tenant,
        session_id: sessionId,
        id,
        size: bytes.length,
        used_at,
        bytes: Buffer.from(bytes),
      })
      .onConflict((conflict) => conflict.columns(["tenant", "session_id", "id"]).doUpdateSet({ used_at }))
      .execute();
    return id;
  }

  /** Undefined if the quota evicted it. */
  async get(sessionId: string, id: string): Promise<Buffer | undefined> {
    const query = this.db.selectFrom("file_images").select("bytes").where("tenant", "=", this.tenant);
    return (await query.where("session_id", "=", sessionId).where("id", "=", id).executeTakeFirst())?.bytes;
  }

  async size(): Promise<number> {
    const query = this.db.selectFrom("file_images").select(({ fn }) => fn.sum<number | null>("size").as("size"));
    return Number((await query.where("tenant", "=", this.tenant).executeTakeFirstOrThrow()).size);
  }

  /**
   * Drops the oldest until the rest fit. Large ones go first while they take over half, so that a database which every
   * test run rewrites cannot push out the only copy of a small file.
   */
  async trim(maxBytes: number): Promise<void> {
    if ((await this.size()) <= maxBytes) return;
    await this.dropOldest(maxBytes / 2, LARGE_BYTES, Date.now() - IN_USE_MS);
    await this.dropOldest(maxBytes, 0, Date.now());
  }

  private async dropOldest(maxBytes: number, minSize: number, usedUntil: number): Promise<void> {
    const query = this.db.selectFrom("file_images").select(["used_at", "size"]).where("tenant", "=", this.tenant);
    const newestFirst = await query.where("size", ">=", minSize).orderBy("used_at", "desc").execute();
    let total = 0;
    const first = newestFirst.find(({ size }) => {
      total += size;
      return total > maxBytes;
    });
    if (!first) return;
    await this.db
      .deleteFrom("file_images")
      .where("tenant", "=", this.tenant)
      .where("size", ">=", minSize)
      .where("used_at", "<=", Math.min(first.used_at, usedUntil))
      .execute();
  }
}
