import type Database from "better-sqlite3";
import { existsSync } from "node:fs";
import { TillerError } from "../../../shared/protocol/errors";
import { nativeFile } from "../installation";

export type OpenSqlite = (file: string, options?: Database.Options) => Database.Database;

/** better-sqlite3 13 needs N-API 10 (Node 22.14), and below that crashes the process rather than throw. */
export async function loadSqlite(): Promise<OpenSqlite> {
  const isModern = Number(process.versions.napi) >= 10;
  const nativeBinding = nativeFile(isModern ? "sqlite.node" : `sqlite-abi${process.versions.modules}.node`);
  if (!existsSync(nativeBinding)) {
    throw new TillerError(
      "internal",
      `This build has no SQLite for Node ${process.versions.node}. Use Node 22.14 or later, or run \`npm ci\` and \`npm run build\` with this Node.`,
    );
  }
  const { default: Sqlite } = isModern ? await import("better-sqlite3") : await import("better-sqlite3-node20");
  return (file, options) => new Sqlite(file, { ...options, nativeBinding });
}
