import * as addon from "@photostructure/sqlite";
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { portableSqlite } from "../../app-server/platform/store/portable-sqlite";

describe("the SQLite for Node 20", () => {
  const open = portableSqlite(addon);
  let folder: string;
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), "tiller-José-张-#%41?-"))));
  afterEach(() => rmSync(folder, { recursive: true }));

  it("returns bytes as a Buffer, and keeps the text after a NUL", () => {
    const statement = open(":memory:").prepare("SELECT ? AS bytes, ? AS empty, ? AS text");
    const [row] = statement.all([Buffer.from([0, 255]), Buffer.alloc(0), "a\0b"]) as object[];
    assert.deepEqual({ ...row }, { bytes: Buffer.from([0, 255]), empty: Buffer.alloc(0), text: "a\uFFFDb" });
  });

  it("keeps working after a row with a huge id", () => {
    const database = open(":memory:");
    database.exec("CREATE TABLE notes (text)");
    database.prepare("INSERT INTO notes (rowid) VALUES (?)").run(2 ** 60);
    database.prepare("BEGIN").run();
    assert.deepEqual({ ...(database.prepare("SELECT rowid FROM notes").get() as object) }, { rowid: 2 ** 60 });
  });

  it("reports a held lock, damage and a missing file by SQLite's own codes", () => {
    const [held, damaged, missing] = ["held", "damaged", "missing"].map((name) => join(folder, name));
    const holder = open(held);
    holder.exec("BEGIN EXCLUSIVE");
    assert.equal(holder.inTransaction, true);
    assert.throws(() => open(held, { timeout: 0 }).exec("BEGIN EXCLUSIVE"), { code: "SQLITE_BUSY" });
    holder.close();
    holder.close();

    writeFileSync(damaged, "x".repeat(4096));
    assert.throws(() => open(damaged).prepare("SELECT * FROM sqlite_master").all(), { code: "SQLITE_NOTADB" });
    assert.throws(() => open(missing, { readonly: true }), { code: "SQLITE_CANTOPEN" });
    assert.throws(() => open(missing, { fileMustExist: true }));
    assert.equal(existsSync(missing), false);
  });
});
