import { createHash } from "node:crypto";
import { TenantTable } from "./side-tables";

export function imageIdOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Files as they were before and after a session's changes. Unlike a log, they give way to a quota. */
export class FileImages extends TenantTable {
  async put(sessionId: string, bytes: Uint8Array): Promise<string> {
    const [id, used_at] = [imageIdOf(bytes), Date.now()];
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

  /** Nothing if it has given way. */
  async get(sessionId: string, id: string): Promise<Buffer | undefined> {
    const query = this.db.selectFrom("file_images").select("bytes").where("tenant", "=", this.tenant);
    return (await query.where("session_id", "=", sessionId).where("id", "=", id).executeTakeFirst())?.bytes;
  }

  async size(): Promise<number> {
    const query = this.db.selectFrom("file_images").select(({ fn }) => fn.sum<number | null>("size").as("size"));
    return Number((await query.where("tenant", "=", this.tenant).executeTakeFirstOrThrow()).size);
  }

  /** Drops the oldest until the rest fit. */
  async trim(maxBytes: number): Promise<void> {
    let excess = (await this.size()) - maxBytes;
    if (excess <= 0) return;
    const query = this.db.selectFrom("file_images").select(["used_at", "size"]).where("tenant", "=", this.tenant);
    const last = (await query.orderBy("used_at").execute()).find(({ size }) => (excess -= size) <= 0);
    await this.db
      .deleteFrom("file_images")
      .where("tenant", "=", this.tenant)
      .where("used_at", "<=", last?.used_at ?? 0)
      .execute();
  }
}
