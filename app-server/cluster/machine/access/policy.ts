// The policy says what a machine's owner allows one server to do.

import { realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { MachineHello } from "../../../../shared/features/machines/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import { foldersUpFrom, within } from "../../../platform/environment/paths";
import { installFolder } from "../../../platform/installation";
import { SYSTEM_PATHS } from "../../confined/bubblewrap";

export const Policy = MachineHello.pick({ folders: true, commands: true, isReadOnly: true }).extend({
  readable: z.array(z.string()),
  network: z.boolean(),
});
export type Policy = z.infer<typeof Policy>;

export interface PolicyOptions {
  folder?: string[];
  readable?: string[];
  commands?: Policy["commands"];
  readOnly?: boolean;
  network?: boolean;
}

const MAX_FOLDERS = 100;

/** If any option is given, the options replace the last policy as a whole. The result has real paths. */
export function policyFrom(options: PolicyOptions, last: Policy | undefined, tillerHome: string): Policy {
  const { folder, readable = [], commands = "sandboxed", readOnly: isReadOnly = false, network = false } = options;
  const given = Object.values(options).some((value) => value !== undefined);
  const policy = given ? folder && { folders: folder, readable, commands, isReadOnly, network } : last;
  if (!policy) throw invalidOption("Name each folder that the server may work in with --folder.");
  if (policy.folders.length > MAX_FOLDERS) throw invalidOption(`Name at most ${MAX_FOLDERS} folders.`);
  if (policy.commands === "unconfined" && policy.isReadOnly)
    throw invalidOption(
      "--read-only cannot be combined with --commands unconfined, since such a command can write anywhere.",
    );
  if (policy.commands === "off" && policy.network) throw invalidOption("--network is for commands, and those are off.");

  const real = { ...policy, folders: realFolders(policy.folders), readable: realFolders(policy.readable) };
  const writable = real.isReadOnly ? [] : real.folders;
  for (const typed of [...policy.folders, ...policy.readable]) refuseNested(typed, writable);
  const own = realpathSync.native(tillerHome);
  for (const shared of [...real.folders, ...real.readable]) {
    if (within(shared, own) !== undefined || within(own, shared) !== undefined)
      throw invalidOption(
        `${shared} overlaps ${own}, which holds this machine's token and policy. Name another folder.`,
      );
  }
  if (real.commands === "unconfined") return real;
  const shown = SYSTEM_PATHS.find((path) => within(path, own) !== undefined);
  if (shown)
    throw invalidOption(`The sandbox can read ${shown}, and so the token in ${own}. Set TILLER_HOME elsewhere.`);
  for (const program of [installFolder, process.execPath]) {
    const holder = writable.find((shared) => within(shared, realpathSync.native(program)) !== undefined);
    if (holder)
      throw invalidOption(`The server could rewrite ${program} in ${holder}. Run a copy that is installed elsewhere.`);
  }
  return real;
}

export function describePolicy({ folders, readable, commands, isReadOnly, network }: Policy): string {
  return [
    `${isReadOnly ? "reads" : "reads and writes"} ${folders.join(", ")}`,
    ...(readable.length ? [`reads ${readable.join(", ")}`] : []),
    `commands ${commands}${commands === "sandboxed" ? `, ${network ? "with" : "no"} network` : ""}`,
  ].join("; ");
}

function realFolders(paths: string[]): string[] {
  const real = paths.map((path) => {
    if (path && statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
    throw new TillerError("folderMissing", `"${path}" is not a folder.`);
  });
  return [...new Set(real)];
}

/**
 * Refuses a folder that is reached through a writable one. The server could put a link on the way to it, and so choose
 * what is shared at the next start.
 */
function refuseNested(typed: string, writable: string[]): void {
  const path = resolve(typed);
  const steps = [...foldersUpFrom(path).slice(1), join(realpathSync.native(path), "..")];
  const isOnTheWay = (shared: string): boolean =>
    steps.some((step) => within(shared, realpathSync.native(step)) !== undefined);
  const outer = writable.find(isOnTheWay);
  if (outer && outer !== path)
    throw invalidOption(`${path} lies within ${outer}, which the server can change. Name only one.`);
}

function invalidOption(message: string): TillerError {
  return new TillerError("invalidParams", message);
}
