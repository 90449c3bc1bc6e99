// Stand-ins for `rmSync`. From Node 23 on, it passes paths through C++'s `std::filesystem`, and on Windows some versions
// then crash, or silently remove nothing, if a path is not ASCII. The calls here go through libuv.

import { lstatSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import { sep } from "node:path";
import { hasCode } from "./system-error";

/** Removes a file or a link, if it is there. */
export function removeFile(path: string): void {
  // On a read-only disk, `unlink` fails even for a file that is not there.
  ignoringMissing(() => {
    if (lstatSync(path, { throwIfNoEntry: false })) unlinkSync(path);
  });
}

/** Removes a path and all that is in it, if it is there. Links are not followed. */
export function removeTree(path: string | Buffer): void {
  ignoringMissing(() => {
    if (!lstatSync(path).isDirectory()) return unlinkSync(path);
    // Names are kept as bytes, because a command may have made one that is not UTF-8.
    for (const name of readdirSync(path, "buffer"))
      removeTree(Buffer.concat([Buffer.from(path), Buffer.from(sep), name]));
    rmdirSync(path);
  });
}

function ignoringMissing(remove: () => void): void {
  try {
    remove();
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
}
