import { isKind } from "../../../../shared/protocol/errors";
import type { CallControl, Environment, TrashCall } from "../../../platform/environment/environment";
import type { Bounds } from "./bounds";
import type { CheckedCall } from "./calls";
import type { CommandsOnce } from "./commands-once";

/** Makes a call with its paths checked. To a mere look, what is not lent is not there, as a server looks up to the root. */
export async function guarded(
  { method, args }: CheckedCall,
  control: CallControl,
  { environment, bounds, commands }: { environment: Environment; bounds: Bounds; commands: CommandsOnce },
): Promise<unknown> {
  switch (method) {
    case "describe":
      return environment.describe();
    case "resolve":
      return bounds.resolve(args);
    case "stamp":
    case "folderId":
      return bounds.target(args.path).then((path) => environment[method]({ path }), instead(null));
    case "listFolder":
      return bounds.target(args.path).then((path) => environment.listFolder({ path }), instead([]));
    case "stampFolder":
      return bounds
        .target(args.path)
        .then((path) => environment.stampFolder({ ...args, path }), instead({ files: {}, folders: [] }));
    case "readFile":
      return environment.readFile({ ...args, path: await bounds.entry(args.path) });
    case "writeFiles": {
      const dropFolders = args.dropFolders && {
        ...args.dropFolders,
        roots: bounds.writablePart(args.dropFolders.roots),
      };
      // A folder may be made wherever a file may be.
      const folders = [];
      for (const { path, permissions } of args.folders ?? [])
        for (const real of await bounds.writes([{ path, ifVersion: null, content: null }]))
          folders.push({ path: real.path, permissions });
      return environment.writeFiles({ ...args, writes: await bounds.writes(args.writes), dropFolders, folders });
    }
    case "copyFiles": {
      const [from, to] = [await bounds.target(args.from), bounds.own(await bounds.target(args.to))];
      return environment.copyFiles({ ...args, from, to });
    }
    case "removeFolder":
      return environment.removeFolder({ path: bounds.own(await bounds.entry(args.path)) });
    case "measureTrash":
      return environment.measureTrash(await checkedPlan(args, bounds));
    case "trashFolder":
      return environment.trashFolder(await checkedPlan(args, bounds));
    case "listTrash":
      return environment.listTrash();
    case "restoreTrash":
      return environment.restoreTrash({ ...args, to: await bounds.writableFolder(args.to) });
    case "holdObjects":
      return environment.holdObjects({ ...args, cwd: await bounds.writableFolder(args.cwd) });
    case "releaseObjects":
      return environment.releaseObjects({ ...args, cwd: await bounds.writableFolder(args.cwd) });
    case "takeSnapshot": {
      const [folder, root] = [await bounds.target(args.folder), await bounds.target(args.root)];
      const include = (
        await lentAmong(
          bounds,
          args.include.map((path) => ({ path })),
        )
      ).map(({ path }) => path);
      return environment.takeSnapshot({ ...args, folder, root, include, atRisk: await lentAmong(bounds, args.atRisk) });
    }
    case "findUnsaved":
      return environment.findUnsaved({ ...args, atRisk: await lentAmong(bounds, args.atRisk) });
    case "saveLargeFiles":
      return environment.saveLargeFiles({
        ...args,
        paths: await Promise.all(args.paths.map((path) => bounds.target(path))),
      });
    case "changesSince":
    case "dropSnapshot":
      return environment[method](args);
    case "forgetSnapshots":
      return environment.forgetSnapshots(args);
    case "checkSandbox":
      return environment.checkSandbox({ cwd: await bounds.target(args.cwd) });
    case "runCommand":
      return commands.run({ ...args, cwd: await bounds.target(args.cwd) }, control);
    case "awaitCommand":
      return commands.ending(args.callId);
    case "readCommand":
    case "stopCommand":
      return environment[method](args);
    case "search":
      return environment.search({ ...args, cwd: await bounds.target(args.cwd) }, control);
    case "git": {
      const indexFile = args.indexFile && (await bounds.target(args.indexFile));
      return environment.git({ ...args, cwd: await bounds.target(args.cwd), indexFile });
    }
    case "ownFolder":
      return bounds.own(await bounds.target(await environment.ownFolder(args)));
  }
}

async function checkedPlan<Args extends Pick<TrashCall, "path" | "plan">>(args: Args, bounds: Bounds): Promise<Args> {
  const plan = { ...args.plan, repository: await bounds.target(args.plan.repository) };
  return { ...args, plan, path: bounds.own(await bounds.entry(args.path)) };
}

/** A command may name files that are not lent. Those are neither copied nor described. */
async function lentAmong<T extends { path: string }>(bounds: Bounds, all: T[]): Promise<T[]> {
  const checked = all.map((one) => bounds.entry(one.path).then((path) => [{ ...one, path }], instead([])));
  return (await Promise.all(checked)).flat();
}

function instead<T>(value: T): (error: unknown) => T {
  return (error) => {
    if (isKind(error, "forbidden")) return value;
    throw error;
  };
}
