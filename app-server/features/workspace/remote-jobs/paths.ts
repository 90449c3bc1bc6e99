import { join } from "node:path";
import type { JobOrigin } from "../../../../shared/features/remote-jobs/protocol";

/** HFS+ skips these in a name. */
const INVISIBLE_CHARACTERS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

export function checkoutFolder({ home, pack }: JobOrigin): string {
  return join(home, "files", pack.name);
}

/** Why a path from another server is not safe to use inside the project, on any operating system. */
export function problemWithPath(path: string): string | undefined {
  const names = path.split("/");
  if (/^([/\\]|[a-z]:)/i.test(path)) return "it is an absolute path";
  if (path.includes("\\")) return "it has a backslash, which Windows takes for a separator";
  if (/[\p{Cc}\p{Cs}\ufffd]/u.test(path)) return "it has a control character, or is not UTF-8";
  if (names.includes("..")) return "it has .. in it";
  // Windows drops the dots and spaces at a name's end.
  if (names.some((name) => /^[. ]*$/.test(name))) return "it has a part without a name";
  if (names.some((name) => Buffer.byteLength(name) > 255)) return "a name in it is too long";
  return names.some(isGitFolder) ? "it leads into .git" : undefined;
}

/** Whether any file system would treat the name as `.git`. */
export function isGitFolder(name: string): boolean {
  return /^(\.git|git~\d+)[. ]*(:.*)?$/i.test(name.replace(INVISIBLE_CHARACTERS, ""));
}
