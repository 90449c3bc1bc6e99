// A full-text index in memory, for English and Chinese alike. SQLite stems the words, and ranks by BM25.

import { textHead } from "../../../shared/util/truncate";
import type { OpenSqlite } from "./sqlite";
import type { SqliteConnection, Statement } from "./sqlite-connection";

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}";
const RUNS = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}])+`, "gu");
const STOP_WORDS = new Set(
  "a about after again all also am an and any are as at be been before but by can could d did do does don for from get got had has have he her here his how i if in into is it its just let ll m me my need no not now of on one or our out please re s she should so some t than that the their them then there these they this those to too up us ve want was we were what when where which who why will with would you your".split(
    " ",
  ),
);
const STOP_CHARACTERS = /[的了吗呢吧啊么我你他她它们这那是在和与就都也请帮把被给个些什怎哪]/gu;
/** A single character says less than a pair, but finds 发版 for 发布. */
const CHARACTER_WEIGHT = 0.4;
const MAX_QUERY_CHARACTERS = 4000;
const MAX_QUERY_TERMS = 64;

export class TextIndex {
  private readonly database: SqliteConnection;
  private readonly statements: Record<"add" | "remove" | "search", Statement>;

  constructor(open: OpenSqlite) {
    this.database = open(":memory:");
    this.database.exec(
      "CREATE VIRTUAL TABLE texts USING fts5(words, characters, tokenize = 'porter unicode61 remove_diacritics 2')",
    );
    this.statements = {
      add: this.database.prepare("INSERT INTO texts (rowid, words, characters) VALUES (CAST(? AS INTEGER), ?, ?)"),
      remove: this.database.prepare("DELETE FROM texts WHERE rowid = ?"),
      search: this.database.prepare(
        `SELECT rowid AS id, -bm25(texts, 1, ${CHARACTER_WEIGHT}) AS score FROM texts WHERE texts MATCH ? ORDER BY score DESC LIMIT CAST(? AS INTEGER)`,
      ),
    };
  }

  update(removed: number[], added: { id: number; text: string }[]): void {
    this.database.exec("BEGIN");
    try {
      for (const id of removed) this.statements.remove.run(id);
      for (const { id, text } of added) {
        const { words, characters } = termsOf(text);
        this.statements.add.run(id, words.join(" "), characters.join(" "));
      }
      this.database.exec("COMMIT");
    } finally {
      if (this.database.inTransaction) this.database.exec("ROLLBACK");
    }
  }

  /** Best first. */
  search(query: string, limit: number): { id: number; score: number }[] {
    const { words, characters } = termsOf(textHead(query, MAX_QUERY_CHARACTERS));
    const terms = [...new Set([...words, ...characters])].slice(0, MAX_QUERY_TERMS);
    if (!terms.length) return [];
    const anyTerm = terms.map((term) => `"${term}"`).join(" OR ");
    return this.statements.search.all(anyTerm, limit) as { id: number; score: number }[];
  }
}

/**
 * A script without spaces is indexed by pairs of characters. A name such as `getUserName` is also indexed by its parts.
 */
function termsOf(text: string): { words: string[]; characters: string[] } {
  const words: string[] = [];
  const characters: string[] = [];
  for (const [run, unspaced] of text.normalize("NFKC").replace(STOP_CHARACTERS, " ").matchAll(RUNS)) {
    const parts = unspaced ? [...unspaced] : run.split(/(?<=\p{Ll})(?=\p{Lu})/u);
    if (unspaced) characters.push(...parts);
    const terms = unspaced
      ? parts.slice(1).map((next, index) => `${parts[index]}${next}`)
      : [...new Set([run, ...parts])];
    words.push(...terms.map((term) => term.toLowerCase()).filter((term) => !STOP_WORDS.has(term)));
  }
  return { words, characters };
}
