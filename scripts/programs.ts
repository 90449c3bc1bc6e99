import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "./editors.mjs";

export const CACHE = join(import.meta.dirname, "../.cache");

/** The path of a program, which is installed from conda-forge unless `variable` names it or it is on the PATH. */
export function programAt(name: string, condaPackage: string, variable: string): string {
  const prefix = join(CACHE, name);
  const own = join(prefix, "bin", name);
  const present = process.env[variable] ?? findProgram(name) ?? (existsSync(own) && own);
  if (present) return present;
  const conda = ["micromamba", "mamba", "conda"].map(findProgram).find(Boolean);
  if (!conda) throw new Error(`This needs ${name}. Install micromamba, or set ${variable} to its path.`);
  const from = ["--override-channels", "-c", "conda-forge"];
  execFileSync(conda, ["create", "-y", "-q", "-p", prefix, ...from, condaPackage], { stdio: "inherit" });
  return own;
}
