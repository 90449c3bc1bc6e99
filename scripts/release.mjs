// `npm run release` writes a VSIX for each platform in release/, with that platform's SQLite and ripgrep.

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { findProgram } from "./editors.mjs";

const TARGETS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64", "win32-arm64"];

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const { version, files } = manifestOf(".");
const locked = JSON.parse(readFileSync("package-lock.json", "utf8")).packages;
const stage = resolve(".cache/release");
const out = resolve("release");
const run = (program, args, cwd) => execFileSync(program, args, { cwd, encoding: "utf8" });

/** npm installs ripgrep only for this platform, so this fetches it for `target` and verifies the lockfile's hash. */
function ripgrepFor(target) {
  const name = `@vscode/ripgrep-${target}`;
  const folder = join(stage, "ripgrep", target);
  const { version, integrity } = locked[`node_modules/${name}`];
  mkdirSync(folder, { recursive: true });
  const [packed] = JSON.parse(run(findProgram("npm"), ["pack", "--json", `${name}@${version}`], folder));
  if (packed.integrity !== integrity) throw new Error(`${name} does not match the hash in package-lock.json.`);
  run("tar", ["-xzf", packed.filename], folder);
  return join(folder, "package/bin");
}

for (const folder of [stage, out]) rmSync(folder, { recursive: true, force: true });
mkdirSync(out);
for (const target of TARGETS) {
  const folder = join(stage, target);
  const [platform, arch] = target.split("-");
  const listed = files.flatMap((name) =>
    name.includes("*") ? readdirSync(".").filter((own) => own.startsWith(name.split("*")[0])) : name,
  );
  for (const name of new Set([...listed, "package.json", "README.md"]))
    cpSync(name, join(folder, name), { recursive: true });

  const native = join(folder, "dist/server/native");
  rmSync(native, { recursive: true });
  cpSync(ripgrepFor(target), native, { recursive: true });
  cpSync(`node_modules/better-sqlite3/prebuilds/${target}.node`, join(native, "sqlite.node"));
  if (platform === "linux")
    cpSync(
      `node_modules/@anthropic-ai/sandbox-runtime/vendor/seccomp/${arch}/apply-seccomp`,
      join(native, "apply-seccomp"),
    );
  for (const name of readdirSync(native)) chmodSync(join(native, name), 0o755);

  const vsix = join(out, `tiller-${version}-${target}.vsix`);
  const flags = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
  run(
    process.execPath,
    [resolve("node_modules/@vscode/vsce/vsce"), "package", ...flags, "--target", target, "--out", vsix],
    folder,
  );
  console.log(vsix);
}
