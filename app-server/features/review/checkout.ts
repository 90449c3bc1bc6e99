import type { Environment } from "../../platform/environment/environment";
import { textOf } from "../../platform/environment/text";

type GitOptions = Pick<Parameters<Environment["git"]>[0], "input" | "indexFile">;

export interface TreeEntry {
  mode: string;
  id: string;
}

/** Git in one folder. */
export class Checkout {
  constructor(
    private readonly environment: Environment,
    readonly folder: string,
  ) {}

  async text(args: string[], options?: GitOptions): Promise<string> {
    return textOf(await this.environment.git({ cwd: this.folder, args, ...options }));
  }

  /** The output of a command that prints one value. */
  async value(args: string[], options?: GitOptions): Promise<string> {
    return (await this.text(args, options)).replace(/\n$/, "");
  }

  /** A blob as it would be in a working tree, with the repository's line endings and filters applied. */
  blob(id: string, path: string, isLink = false): Promise<Uint8Array> {
    const args = isLink ? ["cat-file", "blob", id] : ["cat-file", "--filters", `--path=${path}`, id];
    return this.environment.git({ cwd: this.folder, args });
  }

  storeBlob(bytes: Uint8Array, path: string): Promise<string> {
    return this.value(["hash-object", "-w", `--path=${path}`, "--stdin"], { input: bytes });
  }

  /**
   * The working files as a tree, new ones included and ignored ones not. It has an index of its own, kept
   * beside the real one, so that git reads only the files that changed since the last snapshot.
   */
  async snapshot(): Promise<string> {
    const indexFile = await this.ownIndex("snapshot");
    await this.text(["read-tree", "--reset", "HEAD"], { indexFile });
    await this.text(["add", "--all", "--verbose"], { indexFile });
    return this.value(["write-tree"], { indexFile });
  }

  /** Makes the working files equal to `tree`. Call it straight after `snapshot`, which lists what to remove. */
  async restore(tree: string): Promise<void> {
    await this.text(["read-tree", "--reset", "-u", tree], { indexFile: await this.ownIndex("snapshot") });
    await this.text(["read-tree", "--reset", "HEAD"]);
  }

  /** `tree` with some entries replaced. A null entry is removed. */
  async amend(tree: string, entries: { path: string; entry: TreeEntry | null }[]): Promise<string> {
    const indexFile = await this.ownIndex("amend");
    const lines = entries.map(
      ({ path, entry }) => `${entry?.mode ?? 0} ${entry?.id ?? tree.replace(/./g, "0")}\t${path}\0`,
    );
    await this.text(["read-tree", tree], { indexFile });
    await this.text(["update-index", "-z", "--index-info"], { indexFile, input: Buffer.from(lines.join("")) });
    return this.value(["write-tree"], { indexFile });
  }

  private ownIndex(name: string): Promise<string> {
    return this.value(["rev-parse", "--path-format=absolute", "--git-path", `tiller-${name}-index`]);
  }
}
