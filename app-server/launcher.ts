// The `tiller` executable. It runs the bundle with V8's code cache from an earlier run, which Node 20 cannot do by itself.

import { readdirSync, readFileSync, renameSync, unlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Script } from "node:vm";
import { build, homeOf, privateFolder } from "./platform/installation";

const SAVE_DELAY_MS = 200;

const bundle = join(__dirname, "bundle.cjs");
// This throws for an account with no home folder, which the bundle can explain better.
const cacheFolder = (): string => join(homeOf(process.env), "cache");
const cacheName = `${build.builtAt}-${process.versions.v8}-${process.arch}`;

/** The cache only saves time, so nothing that goes wrong with it may stop the program. */
function ignoringErrors<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const cachedData = ignoringErrors(() => readFileSync(join(cacheFolder(), cacheName)));
// The build leaves only ASCII in the bundle, which is read several times faster than UTF-8.
const script = new Script(readFileSync(bundle, "latin1"), { filename: bundle, cachedData });
let isSaved = cachedData !== undefined && !script.cachedDataRejected;

function saveCache(): void {
  if (isSaved) return;
  isSaved = true;
  ignoringErrors(() => {
    const folder = privateFolder(cacheFolder());
    const partial = join(folder, `${cacheName}.${process.pid}`);
    // V8 checks only a cache's header and length. One that a power cut had left partly empty would crash every start.
    writeFileSync(partial, script.createCachedData(), { flush: true });
    renameSync(partial, join(folder, cacheName));
    const older = readdirSync(folder).filter((name) => parseInt(name) < build.builtAt);
    for (const name of older) unlinkSync(join(folder, name));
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
