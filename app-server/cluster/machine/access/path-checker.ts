import { basename, dirname, join, relative, resolve } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import { JOURNAL_FOLDER, type FileWrite, type ResolvedPath } from "../../../platform/environment/environment";
import { resolvePath } from "../../../platform/environment/local-files";
import { foldersUpFrom, within } from "../../../platform/environment/paths";
import type { Policy } from "./policy";

/** Checks which paths a server may touch. Each check returns the real path, which the caller must use from then on. */
export class PathChecker {
  private readonly writable: string[];
  private readonly readable: string[];

  constructor(
    private readonly policy: Policy,
    private readonly home: string,
  ) {
    this.writable = [home, ...(policy.isReadOnly ? [] : policy.folders)];
    this.readable = [home, ...policy.folders, ...policy.readable];
  }

  /** A refusal reveals neither what is at the path nor where a link leads. */
  async resolve(args: { from: string; path: string }): Promise<ResolvedPath> {
    const found = await resolvePath(args).catch(() => undefined);
    if (found && isInAny(this.readable, found.path)) return found;
    const path = resolve(args.from, args.path);
    const shown = args.path.startsWith("~") ? args.path : path;
    const refusal = `${shown} cannot be reached within the folders that this machine's owner shares: ${this.policy.folders.join(", ")}.`;
    return { path, kind: "missing", refusal };
  }

  /** Returns the path with every link followed, or throws if that is not readable. */
  async requireReadable(path: string): Promise<string> {
    const found = await this.resolve({ from: path, path: "." });
    if (found.refusal) throw forbidden(found.refusal);
    return found.path;
  }

  /** Like `requireReadable`, for a call that does not follow a link at the end of the path. */
  async requireReadableEntry(path: string): Promise<string> {
    const parent = await this.resolve({ from: dirname(path), path: "." });
    return parent.refusal ? this.requireReadable(path) : join(parent.path, basename(path));
  }

  async requireWritableFolder(path: string): Promise<string> {
    const real = await this.requireReadable(path);
    if (isInAny(this.writable, real)) return real;
    throw forbidden(`This machine's owner does not let ${path} be written.`);
  }

  /** Throws unless the real path is within Tiller's own folder for this server, and outside its write journals. */
  requireOwn(real: string): string {
    if (within(this.home, real) && !this.isJournal(real)) return real;
    throw forbidden(`${real} is not in a folder of Tiller's own.`);
  }

  async checkWrites(writes: FileWrite[]): Promise<FileWrite[]> {
    const deleted = new Set(writes.flatMap(({ path, content }) => (content ? [] : path)));
    const real: FileWrite[] = [];
    for (const write of writes) {
      // Deletions go first, so a link that is deleted does not lead a new file anywhere.
      const above = write.content && write.ifVersion === null ? foldersUpFrom(dirname(write.path)) : [];
      const start = above.findLast((folder) => deleted.has(folder)) ?? write.path;
      const path = join(await this.requireReadableEntry(start), relative(start, write.path));
      if (!this.writable.some((folder) => within(folder, path)) || this.isJournal(path))
        throw forbidden(`This machine's owner does not let ${write.path} be written.`);
      if (write.content?.large?.copy) await this.requireReadable(write.content.large.copy);
      real.push({ ...write, path });
    }
    // Some file systems treat names that differ in case or Unicode form as one name.
    const folded = (path: string): string => path.normalize().toLowerCase();
    const links = new Set(real.flatMap(({ path, content }) => (content?.mode === "link" ? folded(path) : [])));
    const through = real.find(
      ({ path, content }) => content && foldersUpFrom(folded(dirname(path))).some((folder) => links.has(folder)),
    );
    if (through) throw forbidden(`${through.path} lies behind a link that the same call makes.`);
    return real;
  }

  /** Whether the server could change the path, either directly or through a link on the way to it. */
  async canBeChanged(path: string): Promise<boolean> {
    const steps = await Promise.all(foldersUpFrom(path).map((from) => this.resolve({ from, path: "." })));
    return steps.some((step) => isInAny(this.writable, step.path));
  }

  /** Returns the parts of these folders that the server may write to. */
  writablePart(roots: string[]): string[] {
    return roots.flatMap((root) =>
      isInAny(this.writable, root) ? root : this.writable.filter((folder) => within(root, folder)),
    );
  }

  /** Recovery moves whatever files a journal names, so a server must not be able to write one. */
  private isJournal(path: string): boolean {
    return within(join(this.home, JOURNAL_FOLDER).toLowerCase(), path.toLowerCase()) !== undefined;
  }
}

function isInAny(folders: string[], path: string): boolean {
  return folders.some((folder) => within(folder, path) !== undefined);
}

export function forbidden(message: string): TillerError {
  return new TillerError("forbidden", message);
}
