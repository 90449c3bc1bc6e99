// The tables that only a cluster's database has.

import { sql, type Generated, type Kysely } from "kysely";

export interface ClusterTables {
  tenants: { name: string; caps: string };
  tokens: {
    id: string;
    hash: string;
    tenant: string;
    kind: "user" | "pairing" | "machine";
    /** A machine's name, or what a user's token is for. */
    label: string;
    created_at: number;
  };
  /**
   * `host` names the server and the connection that hold the machine. `hello` is the machine's last greeting, as JSON.
   */
  machines: { tenant: string; name: string; hello: string; host: string | null };
  hosts: { serial: Generated<number>; role: string; seen_at: Generated<Date> };
  /** The token of each process's last write under each lock. See `Postgres.write`. */
  writes: { writer: string; lock: number; token: string; at: Date };
}

export async function createClusterTables(db: Kysely<ClusterTables>): Promise<void> {
  const statements = [
    sql`create table tenants (name text primary key, caps text not null)`,
    sql`create table tokens (id text primary key, hash text not null unique, tenant text not null references tenants,
      kind text not null, label text not null, created_at bigint not null)`,
    sql`create table machines (tenant text not null references tenants, name text not null, hello text not null,
      host text, primary key (tenant, name))`,
    sql`create table hosts (serial bigserial primary key, role text not null, seen_at timestamptz not null default now())`,
    sql`create table writes (writer text, lock bigint, token text not null, at timestamptz not null, primary key (writer, lock))`,
  ];
  for (const statement of statements) await statement.execute(db);
}
