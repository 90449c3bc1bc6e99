// What a sandbox on Linux sees of the machine.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { privateFolder } from "../../installation";
import { cacheMounts, type CacheOptions } from "./caches";
import { contains, entryAt, realPathOf } from "./files";
import { fillHome, toolchainsOf } from "./home";
import type { Layout } from "./layout";
import { prepareMasks } from "./masks";
import {
  clearMountPoints,
  emptyMount,
  kernelSettingsArguments,
  maskMount,
  readOnlyMount,
  showsMachineAt,
  standInMount,
  writableMount,
  type Mount,
} from "./mounts";

export interface ViewOptions extends Omit<CacheOptions, "home"> {
  layout: Layout;
  cwd: string;
  /** Tiller's own folders. */
  ownHomes: string[];
  /** The session's folder, which outlives the sandbox. */
  sessionFolder: string;
  /** An empty folder that goes with the sandbox. */
  folder: string;
}

/** NixOS keeps its programs here. */
const PROGRAMS_IN_RUN = ["/run/current-system", "/run/opengl-driver"];

/** Prepares the folders that stand in for the machine's, and returns all mounts but the masks for sockets. */
export async function prepareView(options: ViewOptions): Promise<{ mounts: Mount[]; home: string; ownHome: string }> {
  const { layout, cwd, ownHomes, sessionFolder, folder, variables } = options;
  // A service's account may have a home that does not exist, or the root folder.
  const home = layout.home !== "/" && entryAt(layout.home) ? layout.home : "/run/home";
  const temporary = new Map([
    ["/tmp", privateFolder(sessionFolder, "tmp")],
    ["/var/tmp", privateFolder(sessionFolder, "var-tmp")],
  ]);
  const ownHome = privateFolder(folder, "home");
  const mounts: Mount[] = [
    readOnlyMount("/"),
    { path: "/proc", args: ["--proc", "/proc", ...kernelSettingsArguments()] },
    { path: "/dev", args: ["--dev", "/dev"] },
    emptyMount("/run"),
    ...[...temporary].flatMap(([path, standIn]) => (entryAt(path)?.isDirectory() ? standInMount(path, standIn) : [])),
    standInMount(home, ownHome),
    ...ownHomes.flatMap((path) => realPathOf(path) ?? []).map(maskMount),
    ...PROGRAMS_IN_RUN.map(readOnlyMount),
    ...layout.readable.map(readOnlyMount),
    ...layout.writable.map((path) => writableMount(path, layout.readOnly)),
    ...layout.emptied.map(emptyMount),
  ];
  const isCovered = (path: string): boolean => !showsMachineAt(mounts, path);
  const isHidden = (path: string): boolean => layout.hidden.some((hidden) => contains(hidden, path));
  const isInWorkspace = (path: string): boolean =>
    layout.writable.some((root) => root !== home && contains(root, path));
  const isOwn = (path: string): boolean => ownHomes.some((own) => contains(own, path));

  const toolchains = toolchainsOf(home, variables, (path) => isCovered(path) && !isHidden(path) && !isOwn(path));
  mounts.push(...toolchains.map(readOnlyMount));
  mounts.push(...cacheMounts({ ...options, home }, isCovered).filter(({ path }) => !isInWorkspace(path)));
  mounts.push(...layout.readOnly.filter((path) => !isHidden(path)).map(readOnlyMount));
  const { masks, forGit } = await prepareMasks({
    hidden: layout.hidden.filter((path) => !isCovered(path)),
    checkouts: layout.checkouts,
    folder: join(folder, "placeholders"),
    home,
    variables,
  });
  mounts.push(...masks);

  for (const [path, standIn] of temporary) clearMountPoints(mounts, path, standIn);
  await fillHome({ home, folder: ownHome, cwd, variables, forGit });
  return { mounts, home, ownHome };
}

/** The sockets that the machine's programs listen on, and that these mounts would show. A read-only mount stops no connection. */
export function visibleSockets(mounts: Mount[]): string[] {
  const named = new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<=\d )\/.*$/gm));
  const real = [...named].flatMap((path) => realPathOf(path) ?? []);
  return real.filter((path) => showsMachineAt(mounts, path) && entryAt(path)?.isSocket()).sort();
}
