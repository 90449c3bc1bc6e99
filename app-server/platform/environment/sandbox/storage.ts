import { realpathSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { shortHash } from "../../hash";
import { privateFolder } from "../../installation";
import { serverLog } from "../../server-log";
import { entryAt, namesIn, removeAll } from "./files";

const FOLDER = "sandboxes";
const KEPT_MS = 14 * 86_400_000;

/** What outlives a sandbox, under TILLER_HOME. Each folder goes when it has not been used for two weeks. */
export class SandboxStorage {
  private hasRemovedOld = false;

  constructor(readonly home: string) {}

  /** The session's temporary files, and what it has added to the user's caches. */
  sessionFolder(sessionId: string): string {
    return this.use(nameOf("session", sessionId));
  }

  /** Where the session's commands report their shell's state, on macOS. */
  reportsOf(sessionId: string): string {
    return this.use(nameOf("reports", sessionId));
  }

  cachesOf(project: string): string {
    return this.use(nameOf("caches", project));
  }

  backupOf(gitDir: string): string {
    return this.use(nameOf("git", gitDir));
  }

  forget(sessionId: string): Promise<void> {
    return removeAll(join(this.home, FOLDER, nameOf("session", sessionId)));
  }

  private use(name: string): string {
    const folder = realpathSync(privateFolder(this.home, FOLDER, name));
    utimesSync(folder, new Date(), new Date());
    if (!this.hasRemovedOld)
      this.removeOld().catch((error: unknown) => serverLog("Cannot remove old sandboxes", error));
    this.hasRemovedOld = true;
    return folder;
  }

  private async removeOld(): Promise<void> {
    for (const name of namesIn(join(this.home, FOLDER))) {
      const path = join(this.home, FOLDER, name);
      if (Date.now() - (entryAt(path)?.mtimeMs ?? Infinity) > KEPT_MS) await removeAll(path);
    }
  }
}

function nameOf(kind: string, owner: string): string {
  return `${kind}-${shortHash(owner, 16)}`;
}
