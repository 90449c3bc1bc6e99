import { lstatSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { TillerError } from "../../../shared/protocol/errors";
import { shortHash } from "../../platform/hash";
import { privateFolder } from "../../platform/installation";

/** macOS allows 104 bytes, Linux 108. */
const MAX_SOCKET_PATH = 100;
/** TMPDIR will not do: it may be long or missing, and an editor and a terminal often have different ones. */
const SHORT_FOLDER = "/tmp";

/** What a daemon logs when another holds the lock. The process that started it looks for this in the log. */
export const ALREADY_RUNNING = "Another daemon is running already.";

export interface DaemonPaths {
  socket: string;
  log: string;
  lock: string;
}

export function daemonPaths(home: string): DaemonPaths {
  const folder = privateFolder(home, "daemon");
  return { socket: socketIn(folder), log: join(folder, "daemon.log"), lock: join(folder, "daemon.lock") };
}

function socketIn(given: string): string {
  // Every spelling of one home folder must lead to the same daemon, because they share its lock.
  const folder = realpathSync.native(given);
  const name = `tiller-${shortHash(folder, 16)}`;
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`;
  const isShort = Buffer.byteLength(join(folder, "socket")) <= MAX_SOCKET_PATH;
  const parent = isShort ? folder : privateFolder(SHORT_FOLDER, name);
  // Whoever can reach the socket can run commands as this user, and whoever can replace it gets their keys.
  const { uid, mode } = lstatSync(parent);
  if (uid === process.geteuid?.() && !(mode & 0o077)) return join(parent, "socket");
  throw new TillerError(
    "internal",
    `${parent} must be owned by you, and inaccessible to other users. Remove it, or run chmod 700 on it.`,
  );
}
