// Copies the native programs that the server needs on one platform. All come prebuilt in their makers' npm packages.

import { chmod, copyFile, cp, mkdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { basename, join } from "node:path";

/** This machine's platform, as `vsce --target` names it. */
export function ownTarget() {
  const { getPrebuildPath } = createRequire(import.meta.url)("../node_modules/better-sqlite3/lib/binding.js");
  return basename(getPrebuildPath(), ".node").replace("linuxmusl", "alpine");
}

/** The package with node-pty's native part. It has no build for Alpine, where the one for glibc needs `gcompat`. */
export const ptyPackageOf = (target) => `@lydell/node-pty-${target.replace("alpine", "linux")}`;

/** `ripgrep` is the path of the target's program, and `pty` the folder of its `ptyPackageOf`. */
export async function copyNativeParts(target, { ripgrep, pty = `node_modules/${ptyPackageOf(target)}` }, folder) {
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
  // node-pty finds its parts by their packages' names. The symbols for debugging on Windows are larger than all the rest.
  const packages = { "@lydell/node-pty": "node_modules/@lydell/node-pty", [ptyPackageOf(target)]: pty };
  for (const [name, source] of Object.entries(packages))
    await cp(source, join(folder, "node_modules", name), { recursive: true, filter: (path) => !path.endsWith(".pdb") });
}
