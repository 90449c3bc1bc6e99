// Memories as documents that are read and saved through the server, which may be on another machine.

import * as vscode from "vscode";
import { isKind } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { choose } from "../notify";
import type { Server } from "../server/server";
import { workspace } from "../workspace";

const SCHEME = "tiller-memory";
/** The fragment of a read-only copy, which shows what is saved beside what is being edited. */
const SAVED = "saved";
const VERSIONS = "memoryVersions";

/** The query holds the path as the server writes it, which may not be as this system does. */
export function uriOfMemory(path: string): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${path.replaceAll("\\", "/").replace(/^\/+/, "")}`, query: path });
}

export class MemoryFiles extends DisposableStore implements vscode.FileSystemProvider {
  private readonly changed = this.emitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  private readonly times = new Map<string, { version: string; mtime: number }>();

  constructor(
    private readonly server: Server,
    /** Holds the version that each document was read at, because unsaved text outlives the window. */
    private readonly workspaceState: vscode.Memento,
  ) {
    super();
    this.own(vscode.workspace.registerFileSystemProvider(SCHEME, this, { isCaseSensitive: true }));
  }

  /** Has the editor read the open memories again. It leaves alone those with unsaved edits. */
  reload(): void {
    const open = vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME);
    this.changed.fire(open.map(({ uri }) => ({ type: vscode.FileChangeType.Changed, uri })));
  }

  /** The size is always 0, which leaves conflicts to the server. The editor itself notices only a change of size. */
  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    if (!/\.md$/i.test(uri.path)) return { type: vscode.FileType.Directory, ctime: 0, mtime: 0, size: 0 };
    const { version } = await this.read(uri);
    if (this.times.get(uri.query)?.version !== version) this.times.set(uri.query, { version, mtime: Date.now() });
    const permissions = uri.fragment === SAVED ? vscode.FilePermission.Readonly : undefined;
    return { type: vscode.FileType.File, ctime: 0, mtime: this.times.get(uri.query)?.mtime ?? 0, size: 0, permissions };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { text, version } = await this.read(uri);
    const isEdited = vscode.workspace.textDocuments.some((open) => open.isDirty && open.uri.query === uri.query);
    if (uri.fragment !== SAVED && !isEdited) await this.remember(uri, version);
    return Buffer.from(text);
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const save = async (baseVersion: string | null): Promise<void> => {
      const params = { ...workspace(), path: uri.query, text: new TextDecoder().decode(content), baseVersion };
      await this.remember(uri, (await this.server.request("memory/save", params)).version);
    };
    try {
      await save(this.versions()[uri.query] ?? null);
    } catch (error) {
      if (!isKind(error, "conflict") || !error.conflicts?.length) throw error;
      const saved = await this.read(uri).catch(() => undefined);
      const pressed = await choose(
        t("This memory has changed since you opened it."),
        t("Your text stays in the editor until you save it."),
        saved ? [t("Compare"), t("Overwrite")] : [t("Overwrite")],
      );
      if (pressed === t("Overwrite")) return save(saved?.version ?? null);
      if (pressed)
        void vscode.commands.executeCommand("vscode.diff", uri.with({ fragment: SAVED }), uri, t("Saved ↔ Yours"));
      throw error;
    }
  }

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  readDirectory(): [] {
    return [];
  }

  createDirectory(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  delete(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  rename(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  private async read(uri: vscode.Uri): Promise<{ text: string; version: string }> {
    return this.server.request("memory/read", { ...workspace(), path: uri.query }).catch((error: unknown) => {
      throw isKind(error, "notFound") ? vscode.FileSystemError.FileNotFound(uri) : error;
    });
  }

  private versions(): Record<string, string> {
    return this.workspaceState.get(VERSIONS, {});
  }

  private async remember({ query: path }: vscode.Uri, version: string): Promise<void> {
    await this.workspaceState.update(VERSIONS, { ...this.versions(), [path]: version });
  }
}
