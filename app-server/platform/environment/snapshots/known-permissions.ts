// A git index knows only the executable bit. The other mode bits are kept beside it, so that no file or folder comes
// back more open than it was.

import * as fs from "node:fs";
import { dirname } from "node:path";
import { removeFile } from "../../remove";
import type { FileMode } from "../environment";
import { foldersUpFrom } from "../paths";
import { permissionsOf, type Permissions } from "../permissions";
import { statsIfAny } from "./safe-fs";

/** The stored list leaves out files that have these permissions, which most do. */
const USUAL: Record<FileMode, number | undefined> = { file: 0o644, executable: 0o755, link: undefined };

interface Listed {
  files: Record<string, number | undefined>;
  folders: Record<string, number | undefined>;
}

export class KnownPermissions {
  private listed: Listed | undefined;

  /**
   * `seen` has the permissions that this snapshot read itself. `file` lists them as they were when the index was
   * written.
   */
  constructor(
    private readonly seen: Map<string, number>,
    readonly file: string,
  ) {}

  note(path: string, stats: fs.Stats | undefined): void {
    const permissions = permissionsOf(stats);
    if (permissions !== undefined) this.seen.set(path, permissions);
    const parent = dirname(path);
    if (permissions !== undefined && parent !== path && !this.seen.has(parent)) this.note(parent, statsIfAny(parent));
  }

  /** A change to a folder's mode does not show in the index. */
  noteListedFolders(): void {
    for (const folder of Object.keys(this.list().folders)) this.note(folder, statsIfAny(folder));
  }

  /** Writes the list again, with the files that are going into the index. */
  add(stored: Map<string, fs.Stats>): void {
    const { files, folders } = this.list();
    for (const [path, stats] of stored) {
      const permissions = permissionsOf(stats);
      files[path] = permissions === USUAL[stats.mode & 0o100 ? "executable" : "file"] ? undefined : permissions;
    }
    const parents = new Set([...stored.keys()].map((path) => dirname(path)));
    for (const folder of new Set([...parents].flatMap(foldersUpFrom)))
      folders[folder] = permissionsOf(statsIfAny(folder));
    // Other snapshots share the old list through a hard link.
    removeFile(this.file);
    fs.writeFileSync(this.file, JSON.stringify({ files, folders }));
  }

  of(path: string, mode: FileMode): Permissions {
    if (process.platform === "win32") return {};
    const { files, folders } = this.list();
    const above = foldersUpFrom(dirname(path)).map((folder) => this.seen.get(folder) ?? folders[folder] ?? 0o700);
    return { permissions: this.seen.get(path) ?? files[path] ?? USUAL[mode], folderPermissions: above };
  }

  private list(): Listed {
    return (this.listed ??= fs.existsSync(this.file)
      ? (JSON.parse(fs.readFileSync(this.file, "utf8")) as Listed)
      : { files: {}, folders: {} });
  }
}
