// Loads SQLite. better-sqlite3 is used wherever its addon loads, and portable-sqlite.ts everywhere else.

import { createRequire } from "node:module";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { nativeFile } from "../installation";
import { hasCode } from "../system-error";
import type { OpenSqlite } from "./sqlite-connection";

export type { OpenSqlite };

/** Node 22.14 is the first with this version. An earlier Node crashes on better-sqlite3's addon rather than throw. */
const BETTER_SQLITE_NODE_API = 10;

const loadAddon = createRequire(__filename);
/** A process must keep to one SQLite, because closing a file in one would drop the other's locks on it. */
let loaded: Promise<OpenSqlite> | undefined;

export function loadSqlite(): Promise<OpenSqlite> {
  loaded ??= load();
  return loaded;
}

async function load(): Promise<OpenSqlite> {
  const nativeBinding = nativeFile("sqlite.node");
  if (Number(process.versions.napi) >= BETTER_SQLITE_NODE_API && fitsThisSystem(nativeBinding)) {
    const { default: Sqlite } = await import("better-sqlite3");
    return (file, options) => new Sqlite(file, { ...options, nativeBinding });
  }
  const { portableSqlite } = await import("./portable-sqlite");
  const file = nativeFile("sqlite-portable.node");
  try {
    return portableSqlite(loadAddon(file) as Parameters<typeof portableSqlite>[0]);
  } catch (error) {
    throw new TillerError("internal", explainLoadFailure(file, error));
  }
}

/** On Linux, better-sqlite3's addon needs a later glibc than the portable one does. */
function fitsThisSystem(addon: string): boolean {
  try {
    loadAddon(addon);
    return true;
  } catch {
    return false;
  }
}

function explainLoadFailure(file: string, error: unknown): string {
  const cause = messageOf(error).split("\n")[0] ?? "";
  if (hasCode(error, "MODULE_NOT_FOUND"))
    return `${file} is missing. Install Tiller again, and check whether a virus scanner removes that file.`;
  if (/version .GLIBC/.test(cause))
    return "This Linux is too old for Tiller, which needs glibc 2.29 and the libstdc++ of GCC 9. Use a system or a container such as Ubuntu 20.04, Debian 11 or RHEL 9.";
  if (/failed to map segment|Operation not permitted/.test(cause))
    return `The disk that holds ${file} does not let programs run (it may be mounted noexec). Put Tiller and TILLER_HOME on one that does.`;
  const alpine = process.platform === "linux" ? `, or for alpine-${process.arch} on Alpine` : "";
  return `Tiller's SQLite does not fit this machine (${cause}). Install the Tiller that is built for ${process.platform}-${process.arch}${alpine}.`;
}
