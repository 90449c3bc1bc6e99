// Copies the native programs that the server needs on one platform. All come prebuilt in their makers' npm packages.

import { chmod, copyFile, mkdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { basename, join } from "node:path";

/** This machine's platform, as `vsce --target` names it. */
export function ownTarget() {
  const { getPrebuildPath } = createRequire(import.meta.url)("../node_modules/better-sqlite3/lib/binding.js");
  return basename(getPrebuildPath(), ".node").replace("linuxmusl", "alpine");
}

export async function copyNativeParts(target, ripgrep, folder) {
  const [system, arch] = target.split("-");
  const isAlpine = system === "alpine";
  const platform = isAlpine ? "linux" : system;
  const portable = `${platform}-${arch}/@photostructure+sqlite.${isAlpine ? "musl" : "glibc"}.node`;
  const parts = {
    [basename(ripgrep)]: ripgrep,
    "sqlite.node": `node_modules/better-sqlite3/prebuilds/${isAlpine ? "linuxmusl" : platform}-${arch}.node`,
    "sqlite-portable.node": `node_modules/@photostructure/sqlite/prebuilds/${portable}`,
  };
  await mkdir(folder, { recursive: true });
  for (const [name, source] of Object.entries(parts)) {
    await copyFile(source, join(folder, name));
    await chmod(join(folder, name), 0o755);
  }
}
