// Reads and writes git trees. Each function handles many files in one run of git.

import type { ArtifactFile } from "../../../../shared/features/remote-jobs/protocol";
import type { Checkout, TreeEntry } from "../../../platform/environment/checkout";
import { FILE_MODES } from "../../../platform/environment/environment";

export type SizedEntry = TreeEntry & { size: number };

/** The tree's entries, by path. A submodule has the size 0. */
export async function entriesOf(checkout: Checkout, tree: string): Promise<Map<string, SizedEntry>> {
  const lines = await checkout.list(["ls-tree", "-r", "-z", "--long", "--full-tree", tree]);
  return new Map(
    lines.map((line) => {
      const tab = line.indexOf("\t");
      const [mode = "", , id = "", size] = line.slice(0, tab).split(/ +/);
      return [line.slice(tab + 1), { mode, id, size: Number(size) || 0 }];
    }),
  );
}

export function pathsBetween(checkout: Checkout, from: string, to: string): Promise<string[]> {
  return checkout.list(["diff-tree", "-r", "-z", "--name-only", from, to]);
}

export function nulSeparated(paths: string[]): Buffer {
  return Buffer.from(paths.map((path) => `${path}\0`).join(""));
}

/** The blobs' bytes as git stores them, by id. */
export async function readBlobs(checkout: Checkout, entries: SizedEntry[]): Promise<Map<string, Buffer>> {
  const input = Buffer.from(entries.map(({ id }) => `${id}\n`).join(""));
  const batch = Buffer.from(await checkout.bytes(["cat-file", "--batch"], { input }));
  let end = -1;
  return new Map(
    entries.map(({ id, size }) => {
      const start = batch.indexOf("\n", end + 1) + 1;
      end = start + size;
      return [id, batch.subarray(start, end)];
    }),
  );
}

/** Returns the id of `tree` with an artifact's changes applied. */
export async function treeWith(
  checkout: Checkout,
  tree: string,
  files: ArtifactFile[],
  bytesOf: (path: string, content: NonNullable<ArtifactFile["content"]>) => Uint8Array | Promise<Uint8Array>,
): Promise<string> {
  const written = files.flatMap(({ path, content }) => (content ? { path, content } : []));
  const stream: Uint8Array[] = [];
  for (const { path, content } of written) {
    const bytes = await bytesOf(path, content);
    stream.push(Buffer.from(`blob\nmark :1\ndata ${bytes.length}\n`), bytes, Buffer.from("\nget-mark :1\n"));
  }
  const ids = (await checkout.text(["fast-import", "--quiet"], { input: Buffer.concat(stream) })).split("\n");
  // Deletions go first, which lets a folder and a file take each other's place.
  return checkout.amend(tree, [
    ...files.flatMap(({ path, content }) => (content ? [] : { path, entry: null })),
    ...written.map(({ path, content }, index) => {
      const mode = Object.keys(FILE_MODES).find((number) => FILE_MODES[number] === content.mode) ?? "";
      return { path, entry: { mode, id: ids[index] ?? "" } };
    }),
  ]);
}
