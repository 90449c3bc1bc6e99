// Generates the git repositories the peers work in.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** @param {number} index */
export const pathOfFile = (index) => `src/part-${Math.floor(index / 100)}/file-${index}.js`;

/** Text that no other file has, and no path. @param {number} index */
export const markOfFile = (index) => `mark_${index}_end`;

/** A repository of one commit, with a clean work tree. @param {string} folder @param {number} files */
export function makeRepo(folder, files) {
  for (let index = 0; index < files; index++) {
    const path = join(folder, pathOfFile(index));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `export const ${markOfFile(index)} = ${index};\n`);
  }
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const settings = [
    "user.name=Bench",
    "user.email=bench@example.invalid",
    "gc.auto=0",
    "maintenance.auto=false",
  ].flatMap((setting) => ["-c", setting]);
  const git = (/** @type {string[]} */ ...args) => execFileSync("git", [...settings, ...args], { cwd: folder, env });
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("commit", "--quiet", "--message=Start");
}
