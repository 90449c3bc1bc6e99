import { randomUUID } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { privateFolder } from "../installation";
import { removeFile } from "../remove";
import { isLocked, tryLock } from "./file-lock";
import type { OpenSqlite } from "./sqlite";
import type { Store } from "./store";

/** When a daemon dies, its turns are resumed. The turns of a one-shot process end as `interrupted`. */
export type HostKind = "daemon" | "oneShot";

/** The server processes that share a store. */
export interface Hosts {
  readonly self: string;
  isAlive(host: string): boolean;
  /** Set in a cluster, where a session with work goes to whichever worker node takes its queue entry. */
  readonly queue?: {
    /** Adds a queue entry within the store's transaction. */
    add(store: Store, sessionId: string, queueEntryId: string): Promise<void>;
    wake(): void;
  };
}

export interface LocalHosts extends Hosts {
  /** From here on this host counts as dead, also to itself. */
  leave(): void;
}

export function isDaemon(host: string): boolean {
  return host.startsWith("daemon-");
}

const SWEEP_AGE_MS = 60_000;

export function joinLocalHosts(open: OpenSqlite, home: string, kind: HostKind): LocalHosts {
  return joinHostsIn(open, privateFolder(home, "hosts"), `${kind}-${process.pid}-${randomUUID().slice(0, 8)}`);
}

/** Each host holds the lock on a file of its name in `folder` for as long as it lives. This needs no store. */
export function joinHostsIn(open: OpenSqlite, folder: string, self: string): LocalHosts {
  let release = tryLock(open, join(folder, self));

  for (const host of readdirSync(folder)) {
    const file = join(folder, host);
    // A young file may belong to a host that has made it and not yet locked it.
    const isOld = Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) > SWEEP_AGE_MS;
    if (isOld && !isLocked(open, file)) removeFile(file);
  }

  return {
    self,
    isAlive: (host) => (host === self ? release !== undefined : isLocked(open, join(folder, host))),
    leave() {
      release?.();
      release = undefined;
      removeFile(join(folder, self));
    },
  };
}
