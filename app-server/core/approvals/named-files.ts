// The files that a command line names, with its wildcards expanded as the shell will.

import { basename, dirname, join } from "node:path";
import { matchesWildcards } from "../../../shared/util/wildcards";
import type { Environment } from "../../platform/environment/environment";
import { locateExactly, type Access } from "./access";
import { shellMatcher } from "./patterns";
import type { CommandLine } from "./shell-command";

const WILDCARD = /[*?[]/;
const MAX_FOLDERS = 2000;

/**
 * A word that would only be read counts as a file only if it exists, so that `process.env` is not taken for a secret
 * file.
 */
export async function withNamedFiles(
  environment: Environment,
  from: string,
  line: CommandLine,
): Promise<Pick<Extract<Access, { kind: "execute" }>, "line" | "files">> {
  const listed = new Map<string, Promise<string[]>>();
  let isCut = false as boolean;

  async function entriesOf(folder: string, glob: string, matches: (entry: string) => boolean): Promise<string[]> {
    if (!listed.has(folder) && listed.size >= MAX_FOLDERS) isCut = true;
    else if (!listed.has(folder)) {
      const listing = environment.resolve({ from, path: folder }).then((real) => environment.listFolder(real));
      // What Tiller cannot list, the shell cannot either.
      listed.set(
        folder,
        listing.catch(() => []),
      );
    }
    return ((await listed.get(folder)) ?? [])
      .filter((entry) => (glob.startsWith(".") || !entry.startsWith(".")) && matches(entry))
      .map((entry) => join(folder, entry));
  }

  async function expand(name: string): Promise<string[]> {
    const parent = dirname(name);
    const glob = basename(name);
    // A program may expand a quoted star itself, as git does. Any other quoted wildcard is mostly a regular expression.
    if (!line.hasGlob)
      return glob.includes("*") ? entriesOf(parent, glob, (entry) => matchesWildcards(glob, entry)) : [];
    const folders = [parent, ...(WILDCARD.test(parent) && parent !== name ? await expand(parent) : [])];
    if (!WILDCARD.test(glob)) return folders.slice(1).map((folder) => join(folder, glob));
    const asInShell = shellMatcher(glob);
    // The glob's brackets may have been quoted, so they are also matched literally.
    const matches = (entry: string): boolean => asInShell(entry) || matchesWildcards(glob, entry);
    return (await Promise.all(folders.map((folder) => entriesOf(folder, glob, matches)))).flat();
  }

  const found = line.files.map(async ({ name, isWritten }) => {
    // A word that cannot be resolved as a path, such as one that is too long, names no file.
    const places = await Promise.allSettled(
      [name, ...(await expand(name))].map((path) => locateExactly(environment, from, path)),
    );
    return places
      .flatMap((place) => (place.status === "fulfilled" ? place.value : []))
      .flatMap(({ path, alias, kind }) => (isWritten || kind !== "missing" ? { path, alias, isWritten } : []));
  });
  const files = (await Promise.all(found)).flat();
  const expanded = line.losses.map(async (loss) =>
    [loss.name, ...(await expand(loss.name))].map((name) => ({ ...loss, name })),
  );
  const losses = (await Promise.all(expanded)).flat();
  return {
    files,
    line: { ...line, losses, ...(isCut && { isOpaque: true, whyUnverifiable: "it names too many files to check" }) },
  };
}
