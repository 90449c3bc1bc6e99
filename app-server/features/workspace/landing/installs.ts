// Finds the dependencies that a landing's files need, and that the user's folder did not have when the landing began.

import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Checkout, EntryChange, TreeEntry } from "../../../platform/environment/checkout";
import type { LandingStep } from "./landing-step";

const NPM_INSTALL = "npm install --no-save --no-audit --no-fund";
const NODE_LOCK_FILES: Record<string, string | undefined> = {
  "package-lock.json": NPM_INSTALL,
  "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
  "yarn.lock": "yarn install --frozen-lockfile",
  "bun.lock": "bun install --frozen-lockfile",
};
/** The commands that install what a lock file lists. Cargo, Go and uv do that as they run. */
const LOCK_FILES = new Map(
  Object.entries({
    ...NODE_LOCK_FILES,
    "poetry.lock": "poetry install",
    "requirements.txt": ".venv/bin/python -m pip install -r requirements.txt",
  }),
);
const DEPENDENCY_FIELDS = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

export interface Install {
  /** The file that has changed. The command runs in its folder. */
  file: string;
  /** The id of the file's content. */
  version: string;
  command: string;
}

export async function installsFor({ user, landing }: LandingStep, tree: string): Promise<Install[]> {
  const installs = [];
  for (const change of await user.entriesBetween(landing.firstBase, tree)) {
    const { path: file, after } = change;
    const command = after && (await commandFor(user, tree, change));
    if (command) installs.push({ file, version: after.id, command });
  }
  return installs;
}

/** Many libraries commit no lock file, so there a new dependency shows only in package.json. */
async function commandFor(user: Checkout, tree: string, change: EntryChange): Promise<string | undefined> {
  const { path, before, after } = change;
  if (basename(path) !== "package.json") return LOCK_FILES.get(basename(path));
  if (isDeepStrictEqual(await dependenciesIn(user, before), await dependenciesIn(user, after))) return undefined;
  const folders = ["", ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1))];
  const locks = folders.flatMap((folder) => Object.keys(NODE_LOCK_FILES).map((name) => `:(literal)${folder}${name}`));
  return (await user.list(["ls-tree", "-z", tree, "--", ...locks])).length ? undefined : NPM_INSTALL;
}

/** A file that is missing or is no JSON has none. */
async function dependenciesIn(user: Checkout, entry: TreeEntry | null): Promise<unknown[]> {
  try {
    const text = entry ? await user.text(["cat-file", "blob", entry.id]) : "{}";
    const manifest = JSON.parse(text.trim()) as Record<string, unknown>;
    return DEPENDENCY_FIELDS.flatMap((field) => manifest[field] ?? []);
  } catch {
    return [];
  }
}
