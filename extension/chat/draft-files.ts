import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, rmdir, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { KeyedMutex } from "../../shared/util/keyed-mutex";

const MAX_SCOPES = 200;

/**
 * Unsent input on disk. A scope, such as a session, has a folder, and each of its fields a file. So typing does not
 * write a pasted image again, and two windows never overwrite each other's chats.
 */
export class DraftFiles {
  private readonly mutex = new KeyedMutex();

  constructor(
    private readonly root: string,
    private readonly maxScopes = MAX_SCOPES,
  ) {}

  has(scope: string): boolean {
    return existsSync(this.folderOf(scope));
  }

  load(scope: string): Promise<Record<string, unknown>> {
    return this.inOrder(async () => {
      const folder = this.folderOf(scope);
      const fields: Record<string, unknown> = {};
      for (const name of this.has(scope) ? await readdir(folder) : []) {
        if (!name.endsWith(".json")) continue;
        // A file that a power cut has damaged must not cost the other fields.
        const value = await readFile(join(folder, name), "utf8")
          .then<unknown>(JSON.parse)
          .catch(() => undefined);
        if (value !== undefined) fields[decodeURIComponent(basename(name, ".json"))] = value;
      }
      return fields;
    });
  }

  /** With no value, the field is removed. */
  save(scope: string, field: string, value: unknown): Promise<void> {
    return this.inOrder(async () => {
      const folder = this.folderOf(scope);
      const file = join(folder, `${encodeURIComponent(field)}.json`);
      if (value === undefined) {
        await rm(file, { force: true });
        // This fails while the folder has other fields.
        return rmdir(folder).catch(() => undefined);
      }
      const isNew = await mkdir(folder, { recursive: true, mode: 0o700 });
      const staged = join(folder, randomUUID());
      await writeFile(staged, JSON.stringify(value));
      await rename(staged, file);
      if (isNew) await this.removeOldest();
    });
  }

  move(from: string, to: string): Promise<void> {
    return this.inOrder(async () => {
      if (this.has(from)) await rename(this.folderOf(from), this.folderOf(to));
    });
  }

  remove(scope: string): Promise<void> {
    return this.inOrder(() => rm(this.folderOf(scope), { recursive: true, force: true }));
  }

  private async removeOldest(): Promise<void> {
    const folders = (await readdir(this.root)).map((name) => join(this.root, name));
    if (folders.length <= this.maxScopes) return;
    const dated = await Promise.all(folders.map(async (folder) => ({ folder, at: (await stat(folder)).mtimeMs })));
    for (const { folder } of dated.sort((a, b) => b.at - a.at).slice(this.maxScopes))
      await rm(folder, { recursive: true, force: true });
  }

  private folderOf(scope: string): string {
    return join(this.root, createHash("sha256").update(scope).digest("hex").slice(0, 32));
  }

  private inOrder<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.run("drafts", work);
  }
}
