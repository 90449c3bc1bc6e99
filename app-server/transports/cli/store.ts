// `tiller store restore` and `tiller store reset`, which work when no server can start.

import { setTimeout as sleep } from "node:timers/promises";
import { TillerError } from "../../../shared/protocol/errors";
import { homeOf } from "../../platform/installation";
import { removeFile } from "../../platform/remove";
import { backupsOf, storeInHome } from "../../platform/store/damage";
import { tryLock } from "../../platform/store/file-lock";
import { replaceStore, stageBackup } from "../../platform/store/replace-store";
import { loadSqlite, type OpenSqlite } from "../../platform/store/sqlite";
import { daemonPaths } from "../daemon/paths";
import { connectIfRunning } from "../daemon/start";
import { describeTime, note } from "./print";
import { askLine } from "./terminal";

const STOP_ATTEMPTS = 3;
const STOP_WAIT_MS = 5000;

export type Recovery = "restore" | "reset";

/** Returns a message that tells the user what was done. */
export async function recoverStore(recovery: Recovery): Promise<string> {
  const home = homeOf(process.env);
  const place = storeInHome(home);
  const open = await loadSqlite();
  const restoring = recovery === "restore" ? await stageBackup(open, place) : undefined;
  try {
    const release = await stopAndLockDaemon(open, home);
    try {
      const aside = replaceStore(open, place, restoring?.staged);
      const done = restoring ? `Restored the backup of ${describeTime(restoring.backup.madeAt)}.` : "Started fresh.";
      return aside ? `${done} The old store is kept in ${aside}.` : done;
    } finally {
      release();
    }
  } finally {
    if (restoring) removeFile(restoring.staged);
  }
}

/** Asks at the terminal. Returns whether there is now a store to try again with. */
export async function offerRecovery(damage: TillerError): Promise<boolean> {
  const hasBackup = backupsOf(storeInHome(homeOf(process.env))).length > 0;
  note(damage.message);
  const answer = await askLine(
    `${hasBackup ? "[r]estore the backup, " : ""}start fresh with a [n]ew store, or [q]uit? `,
  );
  let recovery: Recovery;
  if (hasBackup && /^r(estore)?$/i.test(answer)) recovery = "restore";
  else if (/^(n|a?new)$/i.test(answer)) recovery = "reset";
  else return false;
  note(await recoverStore(recovery));
  return true;
}

/**
 * Stops the daemon and takes its lock, because an open editor would start a new daemon at once. Returns the function
 * that releases the lock.
 */
async function stopAndLockDaemon(open: OpenSqlite, home: string): Promise<() => void> {
  const { socket, lock } = daemonPaths(home);
  for (let attempt = 0; attempt < STOP_ATTEMPTS; attempt++) {
    const daemon = await connectIfRunning(socket);
    if (daemon) {
      const left = Promise.allSettled([daemon.client.request("server/drain", {}), daemon.lost]);
      await Promise.race([left, sleep(STOP_WAIT_MS, undefined, { ref: false })]);
    }
    const release = tryLock(open, lock, STOP_WAIT_MS);
    if (release) return release;
  }
  throw new TillerError("unavailable", "The daemon is still busy. Stop its turns or end its process, and try again.");
}
