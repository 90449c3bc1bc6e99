import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const FOLDERS = ["app-server", "extension", "sdk", "shared", "docs", "evals", "scripts"];
const FILES = ["esbuild.mjs", "tsconfig.json", "package.json", "package-lock.json"];

/** Returns a hash of everything that a build reads, so that a build can be skipped if nothing has changed. */
export function buildStamp(...more) {
  const listed = FOLDERS.flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }));
  const files = listed.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  const hash = createHash("sha256").update(JSON.stringify([process.version, process.arch, more]));
  for (const file of [...FILES, ...files.sort()]) hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest("hex");
}
