// All that differs between SQLite and PostgreSQL in the store's queries: ids that count up, and full-text search.

import { sql, SqliteAdapter, type ColumnDataType, type Kysely, type RawBuilder, type SqlBool } from "kysely";
import { textHead } from "../../../shared/util/truncate";
import type { Term } from "./search-words";

export interface Dialect {
  /** The type of a primary key that numbers its rows. */
  counter: ColumnDataType;
  createSearch: RawBuilder<unknown>[];
  /** What the `search` table takes for a text. */
  indexed(text: string): string;
  /** Whether a row of `search` has the term. Nothing in the term is an operator. */
  has(term: Term): RawBuilder<SqlBool>;
  /** Refers to a column in a way that keeps the query planner from using an index on it. */
  unindexed(column: string): RawBuilder<string>;
}

const sqlite: Dialect = {
  counter: "integer",
  createSearch: [sql`create virtual table search using fts5(words, content='', contentless_delete=1)`],
  indexed: (text) => text,
  has({ phrases, isPrefix }) {
    const quoted = phrases.map((phrase) => `"${phrase.replace(/["\0]/g, " ")}"${isPrefix ? "*" : ""}`);
    return sql`search match ${quoted.join(" OR ")}`;
  },
  unindexed: (column) => sql`+${sql.ref(column)}`,
};

/** PostgreSQL's own parser depends on the locale and keeps paths whole, so words are cut here as SQLite cuts them. */
function lexemesOf(text: string): string[] {
  const plain = text.normalize("NFD").replace(/\p{M}/gu, "").normalize().toLowerCase();
  return (plain.match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => `'${textHead(word, 200)}'`);
}

const postgres: Dialect = {
  counter: "bigserial",
  createSearch: [
    sql`create table search (rowid bigint primary key, words tsvector not null)`,
    sql`create index search_by_word on search using gin (words)`,
  ],
  indexed: (text) =>
    lexemesOf(text)
      .map((lexeme, index) => `${lexeme}:${index + 1}`)
      .join(" "),
  has({ phrases, isPrefix }) {
    const cut = phrases.map(lexemesOf).filter((lexemes) => lexemes.length);
    const any = cut.map((lexemes) => `(${lexemes.join(" <-> ")}${isPrefix ? ":*" : ""})`).join(" | ");
    return any ? sql`words @@ ${any}::tsquery` : sql`false`;
  },
  unindexed: (column) => sql.ref(column),
};

export function dialectOf<Tables>(db: Kysely<Tables>): Dialect {
  return db.getExecutor().adapter instanceof SqliteAdapter ? sqlite : postgres;
}
