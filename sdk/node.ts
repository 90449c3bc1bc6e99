// The entry point `tiller/node`, with the runtime's services for the local machine.

import { resolve } from "node:path";
import { TillerError } from "../shared/protocol/errors";
import { Link } from "./link";
import type { SessionService, SessionStore, WorkspaceService } from "./runtime/services";

/** A store in Tiller's own format. Its locks, backups and snapshots go in the folder `FILENAME.d`. */
export class SqliteStorageV2 {
  private constructor(readonly sessions: SessionStore) {}

  static async open({ filename }: { filename: string }): Promise<SqliteStorageV2> {
    const file = resolve(filename);
    const store = { file, folder: `${file}.d`, users: new Set<Link>(), isClosed: false };
    // The store is opened once here, so that a bad file is reported now and not in the first run.
    const probe = await Link.open({ store: { file, folder: store.folder }, variables: { TILLER_HOME: store.folder } });
    await probe.close();
    return new SqliteStorageV2(store);
  }

  async close(): Promise<void> {
    this.sessions.isClosed = true;
    await Promise.all([...this.sessions.users].map((link) => link.close()));
  }
}

export class SqliteRuntimeSessionAdapter implements SessionService {
  readonly store: SessionStore;

  constructor({ store }: { store: SessionStore }) {
    this.store = store;
  }
}

/** Maps each `workspaceId` to a local folder. */
export class LocalWorkspaces implements WorkspaceService {
  constructor(private readonly folders: Record<string, string>) {}

  pathOf(workspaceId: string): string {
    const folder = Object.hasOwn(this.folders, workspaceId) && this.folders[workspaceId];
    if (folder) return resolve(folder);
    throw new TillerError("notFound", `There is no workspace "${workspaceId}".`);
  }
}
