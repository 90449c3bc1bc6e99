// The memories of some folders, with a search index that is kept in step with their files.

import { join } from "node:path";
import type { Memory } from "../../../../shared/features/memory/protocol";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { KeyedMutex } from "../../../../shared/util/keyed-mutex";
import type { Environment, FolderStamps } from "../../../platform/environment/environment";
import { readText } from "../../../platform/environment/text";
import { tokensOfText } from "../../../platform/models/size";
import { requireInsideProject } from "../../../platform/settings/config-directories";
import type { TextIndex } from "../../../platform/store/text-index";
import { isMemoryFile, MAX_FILE_BYTES, parseMemory } from "./file-format";
import type { MemoryFolder } from "./folders";

const MAX_DEPTH = 3;
/** A search leaves out the hits that score less than this fraction of the best hit. */
const MIN_RELATIVE_SCORE = 0.3;

type UnusableFile = Result<"memory/list">["unusable"][number];

interface LoadedFile {
  id: number;
  stamp: string;
  memory?: Memory;
  unusable?: UnusableFile;
}

export class MemoryLibrary {
  private readonly folders = new Map<string, { token: FolderStamps["token"]; files: Map<string, LoadedFile> }>();
  private lastId = 0;
  private readonly mutex = new KeyedMutex();
  private loaded: Map<number, LoadedFile> | undefined;

  constructor(
    private readonly environment: Environment,
    private readonly places: MemoryFolder[],
    private readonly index: TextIndex,
  ) {}

  get all(): Memory[] {
    return [...this.files().values()].flatMap(({ memory }) => memory ?? []);
  }

  get problems(): string[] {
    return this.unusable.map(({ problem }) => problem);
  }

  get unusable(): UnusableFile[] {
    return [...this.files().values()].flatMap(({ unusable }) => unusable ?? []);
  }

  /** Reads the files that have changed since the last refresh. */
  async refresh(): Promise<this> {
    await this.mutex.run("refresh", async () => {
      const seen = new Set<string>();
      for (const place of this.places) await this.refreshFolder(place, place.path, seen, 0);
      for (const [folder, { files }] of this.folders)
        if (!seen.has(folder)) this.replace(folder, undefined, files, new Map());
    });
    return this;
  }

  search(query: string, limit: number): Memory[] {
    const hits = this.index.search(query, limit);
    return hits.flatMap(
      ({ id, score }) => (score >= MIN_RELATIVE_SCORE * (hits[0]?.score ?? 0) && this.files().get(id)?.memory) || [],
    );
  }

  /**
   * The files by id. Two folders of one scope may have files of the same name, and the model knows a memory only by
   * name, so duplicates are numbered.
   */
  private files(): Map<number, LoadedFile> {
    if (this.loaded) return this.loaded;
    const loaded = new Map<number, LoadedFile>();
    const nameCounts = new Map<string, number>();
    for (const file of [...this.folders.values()].flatMap(({ files }) => [...files.values()])) {
      const { id, memory } = file;
      loaded.set(id, file);
      if (!memory) continue;
      const nth = (nameCounts.get(memory.name) ?? 0) + 1;
      nameCounts.set(memory.name, nth);
      if (nth > 1) loaded.set(id, { ...file, memory: { ...memory, name: `${memory.name} (${nth})` } });
    }
    this.loaded = loaded;
    return loaded;
  }

  private async refreshFolder(place: MemoryFolder, folder: string, seen: Set<string>, depth: number): Promise<void> {
    seen.add(folder);
    const known = this.folders.get(folder);
    const { token, files: stamps, folders } = await this.environment.stampFolder({ path: folder, token: known?.token });
    if (stamps) {
      const files = new Map<string, LoadedFile>();
      for (const [name, stamp] of Object.entries(stamps).filter(([name]) => isMemoryFile(name))) {
        const earlier = known?.files.get(name);
        files.set(
          name,
          earlier?.stamp === stamp
            ? earlier
            : { id: ++this.lastId, stamp, ...(await this.read(place, join(folder, name))) },
        );
      }
      this.replace(folder, token, known?.files ?? new Map<string, LoadedFile>(), files);
    }
    for (const name of depth < MAX_DEPTH ? folders : [])
      if (!name.startsWith(".")) await this.refreshFolder(place, join(folder, name), seen, depth + 1);
  }

  private replace(
    folder: string,
    token: string | undefined,
    before: Map<string, LoadedFile>,
    files: Map<string, LoadedFile>,
  ): void {
    const removed = [...before].flatMap(([name, one]) => (files.get(name) === one ? [] : one.id));
    const added = [...files].flatMap(([name, one]) => (before.get(name) === one ? [] : one));
    this.folders.set(folder, { token, files });
    if (!removed.length && !added.length) return;
    this.loaded = undefined;
    this.index.update(
      removed,
      added.flatMap(({ id, memory }) => (memory ? { id, text: searchedTextOf(memory) } : [])),
    );
  }

  private async read(place: MemoryFolder, path: string): Promise<Pick<LoadedFile, "memory" | "unusable">> {
    try {
      await requireInsideProject(this.environment, path, place);
      const file = await readText(this.environment, { from: path, path, maxBytes: MAX_FILE_BYTES });
      const memory = file && parseMemory(place, path, file);
      return memory?.content ? { memory } : {};
    } catch (error) {
      return { unusable: { path, scope: place.scope, problem: messageOf(error) } };
    }
  }
}

/** Goes through the memories in order, and keeps each one that still fits in the budget. */
export function withinBudget(memories: Memory[], maxTokens: number): Memory[] {
  let left = maxTokens;
  return memories.filter(({ content }) => {
    const tokens = tokensOfText(content);
    if (tokens > left) return false;
    left -= tokens;
    return true;
  });
}

function searchedTextOf({ name, title, content, keywords }: Memory): string {
  const isFirstLine = content.includes(title.slice(0, 20));
  return [name.replace(/^\w+\//, ""), isFirstLine ? "" : title, content, keywords].join("\n");
}
