// The `tiller` executable. It runs the bundle with V8's code cache from an earlier run, which Node 20 cannot do by itself.

import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Script } from "node:vm";
import { build, homeOf, privateFolder } from "./platform/installation";

const SAVE_DELAY_MS = 200;

const bundle = join(__dirname, "bundle.cjs");
const cacheFolder = join(homeOf(process.env), "cache");
const cacheName = `${build.builtAt}-${process.versions.v8}-${process.arch}`;

/** The cache only saves time, so nothing that goes wrong with it may stop the program. */
function ignoringErrors<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const cachedData = ignoringErrors(() => readFileSync(join(cacheFolder, cacheName)));
// The build leaves only ASCII in the bundle, which is read several times faster than UTF-8.
const script = new Script(readFileSync(bundle, "latin1"), { filename: bundle, cachedData });
let isSaved = cachedData !== undefined && !script.cachedDataRejected;

function saveCache(): void {
  if (isSaved) return;
  isSaved = true;
  ignoringErrors(() => {
    const partial = join(privateFolder(cacheFolder), `${cacheName}.${process.pid}`);
    writeFileSync(partial, script.createCachedData());
    renameSync(partial, join(cacheFolder, cacheName));
    const older = readdirSync(cacheFolder).filter((name) => parseInt(name) < build.builtAt);
    for (const name of older) rmSync(join(cacheFolder, name));
  });
}

// esbuild.mjs wraps the bundle in a function with these four parameters.
type Wrapper = (module: { exports: unknown }, require: NodeJS.Require, file: string, folder: string) => void;
const loaded = { exports: {} as { main(onWarm: () => void): Promise<void> } };
(script.runInThisContext() as Wrapper)(loaded, createRequire(bundle), bundle, __dirname);

let isWarm = false;
void loaded.exports.main(() => {
  if (isWarm) return;
  isWarm = true;
  setTimeout(saveCache, SAVE_DELAY_MS).unref();
  process.once("exit", saveCache);
});
