// Most servers watch no files, and the rest notice a change only after a while. So before each query, Tiller compares
// the files with what they were at the last one.

import { statSync } from "node:fs";
import { basename, join } from "node:path";
import type { FileTrees } from "../file-tree";
import { languageIdOf, type LanguageName } from "./languages";
import { MANIFESTS } from "./programs";

export interface DiskChange {
  path: string;
  kind: "created" | "changed" | "deleted";
}

/** The listing is breadth first, so the files past this limit are those that lie deepest. */
const MAX_FILES = 20_000;

export class DiskChanges {
  private stamps: Map<string, string>;

  constructor(
    private readonly trees: FileTrees,
    private readonly language: LanguageName,
    private readonly root: string,
  ) {
    this.stamps = this.read();
  }

  /** What has changed since the last call. */
  take(): DiskChange[] {
    const before = this.stamps;
    const now = this.read();
    this.stamps = now;
    return [...new Set([...before.keys(), ...now.keys()])].flatMap((path): DiskChange | [] => {
      if (before.get(path) === now.get(path)) return [];
      if (!now.has(path)) return { path, kind: "deleted" };
      return { path, kind: before.has(path) ? "changed" : "created" };
    });
  }

  private read(): Map<string, string> {
    const { language, root } = this;
    const { files = [] } = this.trees.list({ path: root });
    const watched = files.filter((path) => languageIdOf(language, path) || MANIFESTS[language].test(basename(path)));
    // The listing leaves out dependencies, but their folder's own time shows that one was installed.
    const dependencies = language === "typescript" ? [join(root, "node_modules")] : [];
    const stamps = [...dependencies, ...watched.slice(0, MAX_FILES)].map((path) => [path, stampOf(path)] as const);
    return new Map(stamps.filter(([, stamp]) => stamp));
  }
}

function stampOf(path: string): string {
  try {
    const { size, ctimeMs } = statSync(path);
    return `${size} ${ctimeMs}`;
  } catch {
    // It has just been removed, or is a link that leads nowhere.
    return "";
  }
}
