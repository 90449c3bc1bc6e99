// `npm run release` writes a VSIX for each platform in release/, with that platform's SQLite, ripgrep and node-pty.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { findProgram } from "./editors.mjs";
import { copyNativeParts, ptyPackageOf } from "./native-parts.mjs";

const TARGETS = ["linux", "alpine", "darwin", "win32"].flatMap((system) => [`${system}-x64`, `${system}-arm64`]);

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const { version, files } = manifestOf(".");
const locked = JSON.parse(readFileSync("package-lock.json", "utf8")).packages;
const stage = resolve(".cache/release");
const out = resolve("release");
const run = (program, args, cwd) => execFileSync(program, args, { cwd, encoding: "utf8" });

/** npm installs native packages only for this platform, so this fetches one, verifies its hash and returns its folder. */
function fetchPackage(name) {
  const folder = join(stage, "packages", name);
  const { version, integrity } = locked[`node_modules/${name}`];
  mkdirSync(folder, { recursive: true });
  const [packed] = JSON.parse(run(findProgram("npm"), ["pack", "--json", `${name}@${version}`], folder));
  if (packed.integrity !== integrity) throw new Error(`${name} does not match the hash in package-lock.json.`);
  run("tar", ["-xzf", packed.filename], folder);
  return join(folder, "package");
}

function ripgrepFor(target) {
  // The builds for Linux are linked statically, so they run on Alpine too.
  const folder = fetchPackage(`@vscode/ripgrep-${target.replace("alpine", "linux")}`);
  return join(folder, "bin", target.startsWith("win32") ? "rg.exe" : "rg");
}

for (const folder of [stage, out]) await rm(folder, { recursive: true, force: true });
mkdirSync(out);
for (const target of TARGETS) {
  const folder = join(stage, target);
  const listed = files.flatMap((name) =>
    name.includes("*") ? readdirSync(".").filter((own) => own.startsWith(name.split("*")[0])) : name,
  );
  for (const name of new Set([...listed, "package.json", "README.md"]))
    await cp(name, join(folder, name), { recursive: true });

  const native = join(folder, "dist/server/native");
  await rm(native, { recursive: true });
  await copyNativeParts(target, { ripgrep: ripgrepFor(target), pty: fetchPackage(ptyPackageOf(target)) }, native);

  const vsix = join(out, `tiller-${version}-${target}.vsix`);
  const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
  run(
    process.execPath,
    [resolve("node_modules/@vscode/vsce/vsce"), "package", ...flags, "--target", target, "--out", vsix],
    folder,
  );
  console.log(vsix);
}
