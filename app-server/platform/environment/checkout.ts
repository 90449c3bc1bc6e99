import { randomUUID } from "node:crypto";
import PQueue from "p-queue";
import { messageOf } from "../../../shared/protocol/errors";
import { FILE_MODES, type Environment, type FileContent } from "./environment";
import { folded } from "./letter-case";
import { pegsIn } from "./local-git";
import { byteString, bytesOf, textOf } from "./text";

type GitOptions = Pick<Parameters<Environment["git"]>[0], "input" | "indexFile">;

export interface TreeEntry {
  mode: string;
  id: string;
}

export interface PlacedEntry {
  path: string;
  entry: TreeEntry | null;
}

const FILES_A_BATCH = 200;

/** Git fails rather than wait for an index that is in use. */
const indexUsers = new Map<string, PQueue>();

/** Where a session's refs are. A branch that had to be made again under another name keeps them. */
export function refsOf(branch: string): string {
  return `refs/${branch.replace(/-\w+$/, "")}/`;
}

/** Git in one folder. */
export class Checkout {
  constructor(
    private readonly environment: Environment,
    readonly folder: string,
  ) {}

  async text(args: string[], options?: GitOptions): Promise<string> {
    return textOf(await this.bytes(args, options));
  }

  bytes(args: string[], options?: GitOptions): Promise<Uint8Array> {
    return this.environment.git({ cwd: this.folder, args, ...options });
  }

  /** The output of a command that prints one value. */
  async value(args: string[], options?: GitOptions): Promise<string> {
    return (await this.text(args, options)).replace(/\n$/, "");
  }

  /** The output of a command that prints a list: by lines, or with `-z` by NULs. */
  async list(args: string[]): Promise<string[]> {
    return (await this.text(args)).split(args.includes("-z") ? "\0" : "\n").filter(Boolean);
  }

  /** A blob as it would be in a working tree, with the repository's line endings and filters applied. */
  blob(id: string, path: string, isLink = false): Promise<Uint8Array> {
    return this.bytes(isLink ? ["cat-file", "blob", id] : ["cat-file", "--filters", `--path=${path}`, id]);
  }

  async contentOf(entry: TreeEntry | null, path: string): Promise<FileContent | null> {
    const mode = entry && FILE_MODES[entry.mode];
    return entry && mode ? { bytes: await this.blob(entry.id, path, mode === "link"), mode } : null;
  }

  /** As `contentOf` for each, without a process for each. */
  async contentsOf(wanted: PlacedEntry[]): Promise<(FileContent | null)[]> {
    // A batch names its files by lines, and would filter a link's target.
    const plain = wanted.filter(({ entry, path }) => entry?.mode.startsWith("100") && !/^\s|[\r\n]/.test(path));
    const read = new Map<PlacedEntry, Uint8Array | undefined>();
    for (let start = 0; start < plain.length; start += FILES_A_BATCH) {
      const batch = plain.slice(start, start + FILES_A_BATCH);
      // One by one, files that are too large together fit, and an error names its file.
      const blobs = await this.blobs(batch).catch(() => []);
      batch.forEach((one, index) => read.set(one, blobs[index]));
    }
    const contents = [];
    for (const one of wanted) {
      const [bytes, mode] = [read.get(one), FILE_MODES[one.entry?.mode ?? ""]];
      contents.push(bytes && mode ? { bytes, mode } : await this.contentOf(one.entry, one.path));
    }
    return contents;
  }

  /** Edits blobs as git stores them, which is how a patch numbers their lines. */
  async combine(
    from: TreeEntry,
    to: TreeEntry,
    edit: (from: Uint8Array, to: Uint8Array) => Uint8Array,
  ): Promise<TreeEntry> {
    const raw = ({ id }: TreeEntry): Promise<Uint8Array> => this.bytes(["cat-file", "blob", id]);
    const input = edit(await raw(from), await raw(to));
    return { ...to, id: await this.value(["hash-object", "-w", "--no-filters", "--stdin"], { input }) };
  }

  async store(content: FileContent | null, path: string): Promise<TreeEntry | null> {
    if (!content) return null;
    const filters = content.mode === "link" ? "--no-filters" : `--path=${path}`;
    const id = await this.value(["hash-object", "-w", filters, "--stdin"], { input: content.bytes });
    return { id, mode: Object.keys(FILE_MODES).find((mode) => FILE_MODES[mode] === content.mode) ?? "" };
  }

  /** Repositories within this one that it does not track, each with a slash at its end. */
  async nestedRepositories(): Promise<string[]> {
    return (await this.list(["ls-files", "-z", "--others", "--exclude-standard"])).filter((path) => path.endsWith("/"));
  }

  /** The working files as a tree, with new ones and those of nested repositories. An ignored one only if it is staged. */
  snapshot(): Promise<string> {
    return this.withIndex("snapshot", async (options) => {
      const [nested, forced, respelt] = await Promise.all([
        this.nestedRepositories(),
        this.bytes(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]),
        this.respelt(),
        this.text(["read-tree", "--reset", "HEAD"], options),
      ]);
      const update = (input: Uint8Array, ...flags: string[]): Promise<unknown> | undefined =>
        input.length
          ? this.text(["update-index", "--add", "--replace", "-z", ...flags], { ...options, input })
          : undefined;
      await update(Buffer.from(pegsIn(nested)), "--index-info");
      await update(Buffer.from(respelt.map((path) => `${path}\0`).join("")), "--force-remove", "--stdin");
      await update(forced, "--remove", "--stdin");
      await this.text(["add", "--all"], options).catch((error: unknown) => {
        if (!messageOf(error).includes("sparse-checkout")) throw error;
        // All else has been added. With removals, this would take what is not checked out for deleted.
        return this.text(["add", "--sparse", "--ignore-removal", "."], options);
      });
      return this.value(["write-tree"], options);
    });
  }

  /** Takes the working files from one tree to another. Git refuses if that would overwrite a later change. */
  move(from: string, to: string): Promise<void> {
    return this.withIndex("snapshot", async (options) => {
      await this.text(["read-tree", "--reset", from], options);
      await this.text(["update-index", "-q", "--refresh"], options);
      await this.text(["read-tree", "-m", "-u", from, to], options);
    });
  }

  /** `tree` with some entries replaced. A null entry is removed. */
  amend(tree: string, entries: PlacedEntry[]): Promise<string> {
    const lines = entries.map(
      ({ path, entry }) => `${entry?.mode ?? 0} ${entry?.id ?? tree.replace(/./g, "0")}\t${path}\0`,
    );
    return this.withIndex("amend", async (options) => {
      await this.text(["read-tree", tree], options);
      await this.text(["update-index", "-z", "--index-info"], { ...options, input: Buffer.from(lines.join("")) });
      return this.value(["write-tree"], options);
    });
  }

  /** `git gc` drops what nothing holds. These refs are no branches, and go with the session. */
  async hold(branch: string, id: string): Promise<string> {
    await this.text(["update-ref", refsOf(branch) + id, id]);
    return id;
  }

  /** The old names of what `git mv` gave another letter case. On a disk that ignores case, `git add` would keep them. */
  private async respelt(): Promise<string[]> {
    const staged = await this.text(["diff-index", "--cached", "-z", "--name-status", "--diff-filter=AD", "HEAD", "--"]);
    const pathsOf = (kind: string): string[] =>
      [...staged.matchAll(/(.)\0([^\0]*)\0/g)].flatMap(([, status, path = ""]) => (status === kind ? path : []));
    const added = new Set(pathsOf("A").map(folded));
    return pathsOf("D").filter((path) => added.has(folded(path)));
  }

  /** The size that git reports is from before the filters, so a mark parts the blobs. Nothing if one is missing. */
  private async blobs(batch: PlacedEntry[]): Promise<Uint8Array[]> {
    const mark = randomUUID();
    const input = Buffer.from(batch.map(({ entry, path }) => `${entry?.id} ${path}\n`).join(""));
    const output = byteString(await this.bytes(["cat-file", "--filters", `--batch=${mark}`], { input }));
    const blobs = output.split(`${mark}\n`).slice(1);
    return blobs.length === batch.length ? blobs.map((blob) => bytesOf(blob.slice(0, -1))) : [];
  }

  /** An index of Tiller's own beside the real one, with which git reads only the files that have changed. */
  private async withIndex<T>(name: string, work: (options: GitOptions) => Promise<T>): Promise<T> {
    const indexFile = await this.value(["rev-parse", "--path-format=absolute", "--git-path", `tiller-${name}-index`]);
    const queue = indexUsers.get(indexFile) ?? new PQueue({ concurrency: 1 });
    indexUsers.set(indexFile, queue);
    return queue.add(() => work({ indexFile }));
  }
}
