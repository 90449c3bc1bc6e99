// The package managers' caches. A confined command never writes to the user's own, so it cannot poison them.

import { delimiter, isAbsolute, join, resolve } from "node:path";
import { shortHash } from "../../hash";
import { privateFolder } from "../../installation";
import { realPathOf, textAt } from "./files";
import type { Mount } from "./mounts";

interface Cache {
  path: string;
  /** Builds read their dependencies straight from it, so they work offline even where it is read-only. */
  holdsSources?: boolean;
  /** It holds programs that were downloaded once, and that are only run. */
  holdsPrograms?: boolean;
}

export interface CacheOptions {
  home: string;
  variables: NodeJS.ProcessEnv;
  /** Where overlays keep what is written to them. Undefined if the system has no overlays. */
  layers: string | undefined;
  /** Where Tiller keeps its own caches for the project. */
  own: string;
  hasNetwork: boolean;
}

export function pnpmStoreOf(home: string, variables: NodeJS.ProcessEnv): string {
  const data = variables.XDG_DATA_HOME || join(home, ".local/share");
  return npmSetting("store-dir", home) ?? join(variables.PNPM_HOME || join(data, "pnpm"), "store");
}

function npmSetting(name: string, home: string): string | undefined {
  const settings = [".npmrc", ".config/pnpm/rc"].map((file) => textAt(join(home, file))).join("\n");
  return new RegExp(`^${name}\\s*=\\s*([~/].*?)\\s*$`, "m").exec(settings)?.[1]?.replace(/^~/, home);
}

function cachesOf(home: string, variables: NodeJS.ProcessEnv): Cache[] {
  const cache = variables.XDG_CACHE_HOME || join(home, ".cache");
  const cargo = variables.CARGO_HOME || join(home, ".cargo");
  const go = variables.GOPATH?.split(delimiter)[0] || join(home, "go");
  const gradle = variables.GRADLE_USER_HOME || join(home, ".gradle");
  const npm = variables.npm_config_cache || variables.NPM_CONFIG_CACHE || npmSetting("cache", home);
  return [
    { path: join(npm ?? join(home, ".npm"), "_cacache") },
    { path: join(npm ?? join(home, ".npm"), "_npx") },
    { path: pnpmStoreOf(home, variables) },
    { path: join(cache, "pnpm") },
    { path: variables.YARN_CACHE_FOLDER || join(cache, "yarn") },
    { path: join(home, ".yarn/berry"), holdsSources: true },
    { path: join(home, ".bun/install/cache") },
    { path: variables.PIP_CACHE_DIR || join(cache, "pip") },
    { path: variables.UV_CACHE_DIR || join(cache, "uv") },
    { path: join(cache, "pypoetry"), holdsSources: true },
    { path: join(cargo, "registry"), holdsSources: true },
    { path: join(cargo, "git"), holdsSources: true },
    { path: variables.GOMODCACHE || join(go, "pkg/mod"), holdsSources: true },
    { path: join(go, "pkg/sumdb") },
    { path: variables.GOCACHE || join(cache, "go-build") },
    { path: join(home, ".m2/repository"), holdsSources: true },
    { path: join(gradle, "caches") },
    { path: join(gradle, "wrapper") },
    { path: variables.COREPACK_HOME || join(cache, "node/corepack"), holdsSources: true },
    { path: join(cache, "node-gyp"), holdsSources: true },
    ...["ms-playwright", "puppeteer", "Cypress"].map((name) => ({ path: join(cache, name), holdsPrograms: true })),
  ];
}

/** Where nothing can be mounted, these variables lead the tools to Tiller's own caches in `folder`. */
export function cacheVariables(folder: string, hasNetwork: boolean): NodeJS.ProcessEnv {
  const names = ["npm_config_cache", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE"];
  // Without a network, builds need the sources that the user's own caches hold.
  const ofSources = hasNetwork ? ["npm_config_store_dir", "GOMODCACHE", "CARGO_HOME"] : [];
  return Object.fromEntries([...names, ...ofSources].map((name) => [name, join(folder, name.toLowerCase())]));
}

/** Each cache is an overlay over the user's own where that is possible, and otherwise Tiller's own for the project. */
export function cacheMounts(options: CacheOptions, canCreate: (path: string) => boolean): Mount[] {
  const { home, variables, layers, own, hasNetwork } = options;
  return cachesOf(home, variables).flatMap(({ path: given, holdsSources, holdsPrograms }): Mount[] => {
    if (!isAbsolute(given)) return [];
    const users = realPathOf(given);
    const path = canCreate(resolve(given)) ? resolve(given) : users;
    if (!path) return [];
    const name = shortHash(path, 12);
    if (users && layers) {
      const folders = [privateFolder(layers, name), privateFolder(layers, `${name}-work`)];
      return [{ path, args: ["--overlay-src", users, "--overlay", ...folders, path] }];
    }
    // Without a network, an empty cache could never be filled.
    if (users && (holdsPrograms || (holdsSources && !hasNetwork))) return [{ path, args: ["--ro-bind", users, path] }];
    return [{ path, args: ["--bind", privateFolder(own, name), path] }];
  });
}
