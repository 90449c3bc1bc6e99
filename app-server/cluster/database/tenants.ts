// The tenants of a cluster and their tokens. A token is shown once, and only its hash is kept.

import type { Kysely, Selectable } from "kysely";
import { hash, randomBytes } from "node:crypto";
import { Name } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import { LOCAL_TENANT } from "../../platform/store/store";
import type { ClusterTables } from "./tables";

const PAIRING_MS = 600_000;

export interface Caps {
  /** `tokens` and `usd` limit a day's spend, over all of the tenant's machines. */
  tokens?: number;
  usd?: number;
  /** How many sessions may take a step at once, for each machine on each worker node. */
  steps?: number;
  machines?: number;
}

export type Token = Omit<Selectable<ClusterTables["tokens"]>, "hash">;
const TOKEN_COLUMNS = ["id", "tenant", "kind", "label", "created_at"] as const;

export class Tenants {
  constructor(private readonly db: Kysely<ClusterTables>) {}

  /** Adds the tenant or changes its caps. A cap of Infinity removes that cap. */
  async put(name: string, changes: Caps): Promise<Caps> {
    const problem = name === LOCAL_TENANT ? "it is the operator's own" : Name.safeParse(name).error?.issues[0]?.message;
    if (problem) throw new TillerError("invalidParams", `"${name}" cannot name a tenant: ${problem}.`);
    const all = Object.entries({ ...(await this.all()).get(name), ...changes });
    const caps = JSON.stringify(Object.fromEntries(all.filter(([, value]) => value !== Infinity)));
    const insert = this.db.insertInto("tenants").values({ name, caps });
    await insert.onConflict((conflict) => conflict.column("name").doUpdateSet({ caps })).execute();
    return JSON.parse(caps) as Caps;
  }

  async all(): Promise<Map<string, Caps>> {
    const rows = await this.db.selectFrom("tenants").selectAll().orderBy("name").execute();
    return new Map(rows.map(({ name, caps }) => [name, JSON.parse(caps) as Caps]));
  }

  async capsOf(name: string): Promise<Caps> {
    const row = await this.db.selectFrom("tenants").select("caps").where("name", "=", name).executeTakeFirst();
    if (!row) throw new TillerError("notFound", `There is no tenant "${name}". Add it with tiller tenant add.`);
    return JSON.parse(row.caps) as Caps;
  }

  async issue(tenant: string, kind: Token["kind"], label: string): Promise<{ id: string; secret: string }> {
    await this.capsOf(tenant);
    const id = randomBytes(6).toString("hex");
    const secret = `tiller_${randomBytes(24).toString("base64url")}`;
    const row = { id, hash: hashOf(secret), tenant, kind, label, created_at: Date.now() };
    await this.db.insertInto("tokens").values(row).execute();
    return { id, secret };
  }

  async find(secret: string): Promise<Token | undefined> {
    const token = await this.db
      .selectFrom("tokens")
      .select(TOKEN_COLUMNS)
      .where("hash", "=", hashOf(secret))
      .executeTakeFirst();
    return token && !isExpired(token) ? token : undefined;
  }

  async tokensOf(tenant: string): Promise<Token[]> {
    const query = this.db.selectFrom("tokens").select(TOKEN_COLUMNS).where("tenant", "=", tenant);
    return (await query.orderBy("created_at").execute()).filter((token) => !isExpired(token));
  }

  /** Returns those of the token ids that have not been revoked. */
  async stillValid(ids: string[]): Promise<Set<string>> {
    const query = this.db.selectFrom("tokens").select("id");
    const rows = await query.where((is) => is("id", "=", is.fn.any(is.val(ids)))).execute();
    return new Set(rows.map(({ id }) => id));
  }

  /** Returns whether there was such a token. */
  async revoke(id: string): Promise<boolean> {
    return Boolean(await this.db.deleteFrom("tokens").where("id", "=", id).returning("id").executeTakeFirst());
  }
}

function isExpired({ kind, created_at }: Token): boolean {
  return kind === "pairing" && Date.now() - created_at > PAIRING_MS;
}

function hashOf(secret: string): string {
  return hash("sha256", secret);
}
