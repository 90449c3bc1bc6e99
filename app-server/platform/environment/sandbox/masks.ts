// Hides files from a sandbox without confusing git. Git would fail to add a file that it cannot read, and would commit the
// deletion of those in an emptied folder. So a tracked file is replaced by a placeholder of its size, which a filter turns
// back into what the index has.

import { mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { git } from "../local-git";
import { textOf } from "../text";
import { contains, entryAt } from "./files";
import { maskMount, type Mount } from "./mounts";

const PLACEHOLDER = "The sandbox hides this file.\n";
const FILTER = "tiller-hidden";
const LIST_FILE = ".config/git/hidden";

/** What git inside the sandbox needs to be told. */
export interface GitAdditions {
  settings: [string, string][];
  ignored: string[];
  attributes: string[];
  /** By their paths in the home. */
  files: [string, string][];
}

interface MaskOptions {
  hidden: string[];
  /** The roots of the checkouts that the sandbox shows. */
  checkouts: string[];
  /** An empty folder for the placeholders. */
  folder: string;
  home: string;
  variables: NodeJS.ProcessEnv;
}

export async function prepareMasks(options: MaskOptions): Promise<{ masks: Mount[]; forGit: GitAdditions }> {
  const { hidden, checkouts, folder, home, variables } = options;
  const forGit: GitAdditions = { settings: [], ignored: [], attributes: [], files: [] };
  const replaced: string[] = [];
  for (const root of checkouts) {
    const names = hidden
      .filter((path) => path !== root && contains(root, path))
      .map((path) => path.slice(root.length + 1));
    forGit.ignored.push(...names.filter((name) => !name.includes("\n")).map(patternFor));
    for (const name of await replaceableAmong(root, names, variables)) {
      const stats = entryAt(join(root, name));
      if (!stats?.isFile()) continue;
      const placeholder = join(folder, root, name);
      mkdirSync(dirname(placeholder), { recursive: true });
      writeFileSync(placeholder, PLACEHOLDER, { mode: stats.mode | 0o600 });
      truncateSync(placeholder, stats.size);
      replaced.push(join(root, name));
      forGit.attributes.push(`${JSON.stringify(patternFor(name))} filter=${FILTER}`);
    }
  }
  if (replaced.length) {
    // The attributes apply in every repository, so the filter checks that it is this one.
    const isReplaced = `grep -qxF "$(pwd -P)/"%f ${JSON.stringify(join(home, LIST_FILE))}`;
    forGit.files.push([LIST_FILE, `${replaced.join("\n")}\n`]);
    forGit.settings.push(
      [`filter.${FILTER}.clean`, `if ${isReplaced}; then git cat-file blob :0:%f; else cat; fi`],
      [`filter.${FILTER}.smudge`, "cat"],
      [`filter.${FILTER}.required`, "true"],
    );
  }
  const outermost = hidden.filter((path) => !hidden.some((other) => other !== path && contains(other, path)));
  const masks = outermost.map((path) =>
    replaced.some((file) => contains(path, file))
      ? { path, args: ["--ro-bind", join(folder, path), path] }
      : maskMount(path),
  );
  return { masks, forGit };
}

function patternFor(name: string): string {
  return `/${name.replace(/[*?[\\ ]/g, "\\$&")}`;
}

/** The tracked files at or below `names`. One with a filter of the project's is left out, as that filter would win. */
async function replaceableAmong(root: string, names: string[], variables: NodeJS.ProcessEnv): Promise<string[]> {
  if (!names.length) return [];
  const list = async (args: string[], input = ""): Promise<string> =>
    git({ cwd: root, args: ["-c", "core.fsmonitor=", ...args], input: Buffer.from(input) }, variables).then(
      textOf,
      () => "",
    );
  const wanted = new Set(names);
  const isWanted = (name: string): boolean => name !== "." && (wanted.has(name) || isWanted(dirname(name)));
  const tracked = (await list(["ls-files", "-z"]))
    .split("\0")
    .filter((name) => name && !/\p{Cc}/u.test(name) && isWanted(name));
  if (!tracked.length) return [];
  const filters = await list(["check-attr", "-z", "--stdin", "filter"], tracked.join("\0"));
  return [...filters.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)].flatMap(([, name = "", filter]) =>
    filter === "unspecified" ? name : [],
  );
}
