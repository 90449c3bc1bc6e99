// The store on PostgreSQL. Queries are retried when the connection breaks, and a write takes effect exactly once.

import {
  HandleEmptyInListsPlugin,
  Kysely,
  PostgresDialect,
  replaceWithNoncontingentExpression,
  type PostgresPool,
} from "kysely";
import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { KeyedMutex } from "../../../shared/util/keyed-mutex";
import { serverLog } from "../../platform/server-log";
import type { Database } from "../../platform/store/database";
import { createIndexTables, INDEX_TABLES } from "../../platform/store/index-tables";
import { migrationsAfter, requireKnownSchema, SCHEMA_VERSION, type Tables } from "../../platform/store/migrations";
import { createClusterTables, type ClusterTables } from "./tables";

export const SCHEMA = "tiller";
const CONNECTIONS = 10;
const CONNECT_MS = 5000;
const RETRY_MS = 250;
/** A process that stalls inside a write transaction blocks the others for at most this long. */
const IDLE_IN_WRITE_MS = 5000;
/** Queries need a timeout, because a network that drops packets never closes the connection. */
const QUERY_MS = 120_000;
const MAX_PREPARED = 500;

type Query = (text: string, values?: readonly unknown[]) => Promise<pg.QueryResult>;

/** The connection broke, or could not be made. Nothing is wrong with the statement. */
class Outage extends Error {}

export class Postgres implements Database {
  readonly db: Kysely<Tables>;
  /** The same database as `db`, typed for the tables that only a cluster has. */
  readonly clusterDb: Kysely<ClusterTables>;
  readonly config: pg.ClientConfig;
  /** How long a query waits for the database to come back. */
  outageTimeoutMs = 0;
  /** Why the last query could not reach the database. Undefined if it could. */
  problem: string | undefined;
  private readonly pool: pg.Pool;
  private readonly writer = randomUUID();
  private readonly writes = new KeyedMutex();
  private readonly statements = new Map<string, string>();

  constructor(url: string) {
    if (!/^postgres(ql)?:\/\//.test(url))
      throw new TillerError(
        "invalidSettings",
        "TILLER_DATABASE_URL must be the address of the team's PostgreSQL, such as postgres://HOST/DATABASE.",
      );
    const types = new pg.TypeOverrides();
    for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) types.setTypeParser(type, Number);
    this.config = {
      connectionString: url,
      application_name: "tiller",
      keepAlive: true,
      types,
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
    };
    const settings = `set search_path = ${SCHEMA}; set idle_in_transaction_session_timeout = ${IDLE_IN_WRITE_MS}`;
    const ignore = (): void => undefined; // The next query reports the error.
    const onConnect = (client: pg.ClientBase): Promise<unknown> => client.on("error", ignore).query(settings);
    // eslint-disable-next-line @typescript-eslint/no-misused-promises -- The pool awaits it, whatever its type says.
    this.pool = new pg.Pool({ ...this.config, max: CONNECTIONS, onConnect }).on("error", ignore);
    this.db = kyselyOn(this.query);
    this.clusterDb = kyselyOn(this.query);
  }

  /** Runs one statement outside a transaction. It may run again after an outage. */
  readonly query: Query = (text, values) => this.retryingOutages((query) => query(text, values));

  /** Brings the tables up to date. An advisory lock lets only the first process do the work. */
  async migrate(): Promise<void> {
    await this.retryingOutages(async (query) => {
      await query(`begin; select pg_advisory_xact_lock(${lockOf("")})`);
      const listed = await query("select tablename from pg_tables where schemaname = $1", [SCHEMA]);
      const tables = listed.rows.map(({ tablename }: { tablename: string }) => tablename);
      const db = kyselyOn<Tables>(query);
      if (!tables.includes("schema_info")) {
        await query(`create schema if not exists ${SCHEMA}; create table schema_info as select 0 as version`);
        await createClusterTables(kyselyOn(query));
      }
      const { version } = await db.selectFrom("schema_info").select("version").executeTakeFirstOrThrow();
      requireKnownSchema(version);
      for (const migration of migrationsAfter(version)) await migration(db);
      if (version < SCHEMA_VERSION || INDEX_TABLES.some((name) => !tables.includes(name))) {
        await createIndexTables(db);
        await db.updateTable("schema_info").set({ version: SCHEMA_VERSION }).execute();
      }
      await query("commit");
    });
  }

  /**
   * Each write stores a token in its transaction. If the connection breaks during the commit, the next attempt looks for
   * that token to learn whether the commit went through.
   */
  write<T>(tenant: string, work: (db: Kysely<Tables>) => Promise<T>): Promise<T> {
    const lock = lockOf(tenant);
    const token = randomUUID();
    const begin = `begin; select pg_advisory_xact_lock(${lock});
      select version, (select token from writes where writer = '${this.writer}' and lock = ${lock}) from schema_info;
      insert into writes values ('${this.writer}', ${lock}, '${token}', now())
        on conflict (writer, lock) do update set token = excluded.token, at = excluded.at`;
    let result: T;
    const attempt = async (query: Query): Promise<T> => {
      const answers = (await query(begin)) as unknown as pg.QueryResult<{ version: number; token: string }>[];
      const [last] = answers[2]?.rows ?? [];
      requireKnownSchema(last?.version ?? 0);
      if (last?.token !== token) result = await work(kyselyOn(query));
      if ((await query("commit")).command !== "COMMIT") throw new Error("A statement failed, so nothing was saved.");
      return result;
    };
    const since = Date.now();
    return this.writes.run(tenant, () => this.retryingOutages(attempt, since));
  }

  close(): Promise<void> {
    this.outageTimeoutMs = 0;
    return this.pool.end();
  }

  private async retryingOutages<T>(work: (query: Query) => Promise<T>, since = Date.now()): Promise<T> {
    for (;;) {
      try {
        const result = await this.onConnection(work);
        if (this.problem) serverLog("The database is back.");
        this.problem = undefined;
        return result;
      } catch (error) {
        if (!(error instanceof Outage)) throw error;
        const message = `The database is out of reach (${error.message}).`;
        if (Date.now() - since >= this.outageTimeoutMs)
          throw new TillerError("unavailable", `${message} What was acknowledged is safe. Try again when it is back.`);
        if (!this.problem) serverLog(message);
        this.problem = message;
        await sleep(RETRY_MS);
      }
    }
  }

  private async onConnection<T>(work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.pool.connect().catch((error: unknown) => {
      throw new Outage(messageOf(error) || String((error as { code?: string }).code));
    });
    let outage: Outage | undefined;
    const queryMutex = new KeyedMutex();
    const query: Query = (text, values) =>
      queryMutex
        .run("", () => client.query(values ? this.statementOf(text, values) : { text }))
        .catch((error: unknown) => {
          if (!isOutage(error)) throw error;
          outage ??= new Outage(messageOf(error));
          throw outage;
        });
    try {
      return await work(query);
    } catch (error) {
      if (!outage) await query("rollback").catch(() => undefined);
      throw outage ?? error;
    } finally {
      client.release(outage);
    }
  }

  /** Names the statement so that PostgreSQL plans it once, and replaces NULs, which PostgreSQL's text cannot hold. */
  private statementOf(text: string, given: readonly unknown[]): pg.QueryConfig {
    const { statements } = this;
    if (!statements.has(text) && statements.size < MAX_PREPARED) statements.set(text, `s${statements.size}`);
    const values = given.map((value) => (typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value));
    return { name: statements.get(text), text, values };
  }
}

function kyselyOn<T>(query: Query): Kysely<T> {
  const client = { query, release: () => undefined };
  return new Kysely<T>({
    dialect: new PostgresDialect({ pool: { connect: async () => client } as unknown as PostgresPool }),
    plugins: [new HandleEmptyInListsPlugin({ strategy: replaceWithNoncontingentExpression })],
  });
}

/** True for an error that did not come from PostgreSQL, and for one with which PostgreSQL ended the connection. */
function isOutage(error: unknown): boolean {
  return !(error instanceof pg.DatabaseError) || /^(08|57P|25P03)/.test(error.code ?? "");
}

function lockOf(name: string): number {
  return createHash("sha256").update(`${SCHEMA} ${name}`).digest().readUIntBE(0, 6);
}
