// One tenant's machines: which are paired, and which server each is connected to.

import type { Kysely } from "kysely";
import type { Machine, MachineHello } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import type { Members } from "./members";
import type { ClusterTables } from "./tables";
import type { Tenants, Token } from "./tenants";

export class Machines {
  constructor(
    private readonly parts: { db: Kysely<ClusterTables>; tenants: Tenants; members: Members },
    readonly tenant: string,
  ) {}

  /** Also finds a machine that has been revoked, because its sessions stay. */
  async get(name: string): Promise<Machine | undefined> {
    const { db, members } = this.parts;
    const query = db.selectFrom("machines").select(["hello", "host"]).where("tenant", "=", this.tenant);
    const row = await query.where("name", "=", name).executeTakeFirst();
    if (!row) return undefined;
    const { protocol: _, ...hello } = JSON.parse(row.hello) as MachineHello;
    const node = row.host?.split(" ")[0];
    return { ...hello, name, isOnline: node !== undefined && members.isAlive(node) };
  }

  async paired(): Promise<Machine[]> {
    const names = (await this.tokens()).flatMap(({ kind, label }) => (kind === "machine" ? label : []));
    return (await Promise.all(names.sort().map((name) => this.get(name)))).flatMap((machine) => machine ?? []);
  }

  /** Returns a pairing code. A machine that already has the name stays paired until the code is used. */
  async offerPairing(name: string): Promise<string> {
    const { tenants } = this.parts;
    const { machines: cap = Infinity } = await tenants.capsOf(this.tenant);
    const tokens = await this.tokens();
    if (new Set([name, ...tokens.map(({ label }) => label)]).size > cap)
      throw new TillerError("limit", `The operator allows ${this.tenant} no more machines than ${cap}. Revoke one.`);
    for (const { id, kind, label } of tokens) if (kind === "pairing" && label === name) await tenants.revoke(id);
    return (await tenants.issue(this.tenant, "pairing", name)).secret;
  }

  /** Exchanges a pairing code for a permanent token. Undefined if another connection has just used the code. */
  async pair({ id, label }: Token): Promise<{ id: string; secret: string } | undefined> {
    if (!(await this.parts.tenants.revoke(id))) return undefined;
    await this.revoke(label);
    return this.parts.tenants.issue(this.tenant, "machine", label);
  }

  /** Returns whether the machine had a token or a pairing code. */
  async revoke(name: string): Promise<boolean> {
    const tokens = (await this.tokens()).filter(({ label }) => label === name);
    for (const { id } of tokens) await this.parts.tenants.revoke(id);
    return tokens.length > 0;
  }

  async markOnline(name: string, greeting: MachineHello, connection: string): Promise<void> {
    const columns = { hello: JSON.stringify(greeting), host: this.hostOf(connection) };
    const insert = this.parts.db.insertInto("machines").values({ tenant: this.tenant, name, ...columns });
    await insert.onConflict((conflict) => conflict.columns(["tenant", "name"]).doUpdateSet(columns)).execute();
  }

  /** Matches by connection, because the machine may already have reconnected through another one. */
  async markOffline(connection: string): Promise<void> {
    const update = this.parts.db.updateTable("machines").set({ host: null }).where("tenant", "=", this.tenant);
    await update.where("host", "=", this.hostOf(connection)).execute();
  }

  /** The `host` column holds this node's id and the connection's id, with a space between them. */
  private hostOf(connection: string): string {
    return `${this.parts.members.self} ${connection}`;
  }

  /** The machines' tokens and the pairing codes. The `label` of each is its machine's name. */
  private async tokens(): Promise<Token[]> {
    return (await this.parts.tenants.tokensOf(this.tenant)).filter(({ kind }) => kind !== "user");
  }
}
