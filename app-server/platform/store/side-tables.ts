// What the store keeps beside the logs.

import { sql, type Kysely } from "kysely";
import { TillerError } from "../../../shared/protocol/errors";
import type { Usage } from "../../../shared/protocol/model";
import { shortHash } from "../hash";
import type { Tables } from "./migrations";
import { prepared } from "./prepared";

export abstract class TenantTable {
  constructor(
    protected readonly db: Kysely<Tables>,
    protected readonly tenant: string,
  ) {}
}

/** Images and long results, named by their content. */
export class Blobs extends TenantTable {
  async put(bytes: Uint8Array): Promise<string> {
    const id = shortHash(bytes, 24);
    await this.db
      .insertInto("blobs")
      .values({ tenant: this.tenant, id, bytes: Buffer.from(bytes) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return id;
  }

  async get(id: string): Promise<Buffer> {
    const query = this.db.selectFrom("blobs").select("bytes").where("tenant", "=", this.tenant).where("id", "=", id);
    const row = await query.executeTakeFirst();
    if (!row) throw new TillerError("notFound", `Nothing is stored under "${id}". Use the id exactly as it was given.`);
    return row.bytes;
  }
}

const addSpend = prepared((db, { tenant, day, tokens, usd }: Tables["spend"]) =>
  db
    .insertInto("spend")
    .values({ tenant, day, tokens, usd })
    .onConflict((conflict) =>
      conflict
        .columns(["tenant", "day"])
        .doUpdateSet({ tokens: sql`spend.tokens + excluded.tokens`, usd: sql`spend.usd + excluded.usd` }),
    ),
);

/** What all model calls have cost, by the day on the server's clock. */
export class Ledger extends TenantTable {
  async add({ inputTokens, outputTokens, costUsd }: Usage): Promise<void> {
    await addSpend(this.db, {
      tenant: this.tenant,
      day: today(),
      tokens: inputTokens + outputTokens,
      usd: costUsd ?? 0,
    });
  }

  async today(): Promise<{ tokens: number; usd: number }> {
    const query = this.db.selectFrom("spend").select(["tokens", "usd"]).where("tenant", "=", this.tenant);
    return (await query.where("day", "=", today()).executeTakeFirst()) ?? { tokens: 0, usd: 0 };
  }
}

export function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Whether the user trusts each folder. A folder without a choice of its own takes that of the nearest one above it. */
export class Trust extends TenantTable {
  async set(folder: string, isTrusted: boolean): Promise<void> {
    const trusted = Number(isTrusted);
    await this.db
      .insertInto("trust")
      .values({ tenant: this.tenant, folder, trusted })
      .onConflict((conflict) => conflict.columns(["tenant", "folder"]).doUpdateSet({ trusted }))
      .execute();
  }

  /** Whether a folder is trusted. `folders` lists that folder and those above it. */
  async isTrusted(folders: string[]): Promise<boolean> {
    const query = this.db.selectFrom("trust").select("trusted").where("tenant", "=", this.tenant);
    return Boolean((await query.where("folder", "in", folders).orderBy("folder", "desc").executeTakeFirst())?.trusted);
  }
}

/** Small JSON values by key, such as how far a trigger source has read. */
export class Documents extends TenantTable {
  async get<T>(key: string): Promise<T | undefined> {
    const query = this.db.selectFrom("documents").select("body").where("tenant", "=", this.tenant);
    const row = await query.where("key", "=", key).executeTakeFirst();
    return row && (JSON.parse(row.body) as T);
  }

  async put(key: string, value: unknown): Promise<void> {
    const body = JSON.stringify(value);
    await this.db
      .insertInto("documents")
      .values({ tenant: this.tenant, key, body })
      .onConflict((conflict) => conflict.columns(["tenant", "key"]).doUpdateSet({ body }))
      .execute();
  }

  async delete(key: string): Promise<void> {
    await this.db.deleteFrom("documents").where("tenant", "=", this.tenant).where("key", "=", key).execute();
  }
}
