// Keeps git objects from `git gc` without a ref, since `git push --mirror` publishes every ref and these objects hold
// uncommitted files. Git never prunes a pack that has a `.keep` file beside it.

import { readdir, realpath, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Environment } from "./environment";
import { textOf } from "./text";

type Git = Environment["git"];

export async function holdObjects(
  git: Git,
  { cwd, holder, ids, except }: Parameters<Environment["holdObjects"]>[0],
): Promise<void> {
  const prefix = join(await packFolder(git, cwd), prefixOf(holder));
  const revisions = [...ids, ...except.flatMap((commit) => [`^${commit}`, `^${commit}^{tree}`])];
  const input = Buffer.from(revisions.map((revision) => `${revision}\n`).join(""));
  const args = ["pack-objects", "--quiet", "--revs", "--non-empty", prefix];
  const packs = textOf(await git({ cwd, args, input })).split("\n");
  // An empty file takes no space, so a full disk cannot leave a pack unprotected.
  for (const pack of packs.filter(Boolean)) await writeFile(`${prefix}-${pack}.keep`, "");
}

/** The packs stay for `git gc` to sort out, as the user may have committed the same objects since. */
export async function releaseObjects(
  git: Git,
  { cwd, holder }: Parameters<Environment["releaseObjects"]>[0],
): Promise<void> {
  const folder = await packFolder(git, cwd);
  for (const name of await readdir(folder))
    if (name.replace(/-\w+\.keep$/, "") === prefixOf(holder)) await rm(join(folder, name), { force: true });
}

function prefixOf(holder: string): string {
  return `pack-tiller-${holder}`;
}

async function packFolder(git: Git, cwd: string): Promise<string> {
  const args = ["rev-parse", "--git-path", "objects/pack"];
  // Git can print an absolute path itself only from version 2.31, and Ubuntu 20.04 has 2.25.
  return resolve(await realpath(cwd), textOf(await git({ cwd, args })).replace(/\n$/, ""));
}
