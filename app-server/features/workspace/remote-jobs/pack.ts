import { hash, randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { MAX_JOB_BYTES } from "../../../../shared/features/remote-jobs/protocol";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { loadSecrecy } from "../../../core/approvals/secrets";
import type { Services } from "../../../core/services";
import { defaultOptions } from "../../../core/sessions/create";
import type { Checkout } from "../../../platform/environment/checkout";
import { FILE_MODES, type Environment } from "../../../platform/environment/environment";
import { within } from "../../../platform/environment/paths";
import { rulesOf } from "../../../platform/settings/workspace-settings";
import { openProject, saveJobBase } from "./bases";
import { requireProjectLimits } from "./limits";
import { entriesOf, nulSeparated } from "./trees";

/** Packs the project's files as they are now. The user's index, stash and branches are not touched. */
export async function packProject(
  services: Services,
  given: string,
): Promise<Result<"job/pack"> & { bytes: Uint8Array }> {
  const { environment } = services;
  const { user, cwd, folder } = await openProject(services, given);
  const [start = "", startBranch = ""] = await user.list(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"]);
  const [committed, status, secrecyOf] = await Promise.all([
    entriesOf(user, start),
    user.list(["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"]),
    loadSecrecy(environment, services.files, await services.workspaces.folders(environment, [cwd])),
  ]);
  // A name that ends in a slash is a nested repository.
  const isWithheld = (path: string): boolean => path.endsWith("/") || Boolean(secrecyOf(join(user.folder, path)));
  const pathsOf = (entries: string[]): string[] => entries.map((entry) => entry.slice(3));
  const isGone = (entry: string): boolean => /^([^U]D|D )/.test(entry);
  const open = status.filter((entry) => !isWithheld(entry.slice(3)));
  const gone = pathsOf(open.filter(isGone));
  const changed = pathsOf(open.filter((entry) => !isGone(entry)));
  const hidden = [...committed].flatMap(([path, { mode }]) => (FILE_MODES[mode] && !isWithheld(path) ? [] : path));

  const sizes = new Map<string, { size: number }>(committed);
  for (const path of [...hidden, ...gone]) sizes.delete(path);
  await requireRoom(environment, user.folder, sizes, changed);
  if (folder && ![...sizes.keys()].some((path) => path.startsWith(`${folder}/`)))
    throw new TillerError("folderMissing", `No file in ${cwd} would be sent. Start the job in a folder above it.`);

  const jobId = `job-${randomUUID().replaceAll("-", "").slice(0, 12)}`;
  const indexFile = join(await environment.ownFolder({ name: "jobs" }), `${jobId}-index`);
  const { base, sent } = await writeTrees(user, indexFile, start, { gone, changed, hidden }).finally(() =>
    environment.removeFolder({ path: indexFile }),
  );
  const bytes = await user.bytes(["pack-objects", "--quiet", "--revs", "--stdout"], {
    input: Buffer.from(`${sent}\n`),
  });
  const rights = await rightsAt(services, cwd);
  await saveJobBase(services, user, jobId, { start, startBranch, base, sent, folder });
  return {
    jobId,
    bytes,
    rights,
    pack: { name: basename(user.folder), folder, tree: sent, size: bytes.length, sha256: hash("sha256", bytes) },
    withheld: [...new Set([...hidden, ...pathsOf(status).filter(isWithheld)])].sort(),
  };
}

/**
 * Adds the changed files to `sizes`, and checks the limits before git stores any of them. It reads no more bytes than
 * the limit.
 */
async function requireRoom(
  environment: Environment,
  root: string,
  sizes: Map<string, { size: number }>,
  changed: string[],
): Promise<void> {
  for (const path of changed) sizes.set(path, { size: 0 });
  requireProjectLimits(sizes);
  let maxBytes = MAX_JOB_BYTES;
  for (const path of changed) {
    const size = await environment.readFile({ path: join(root, path), maxBytes }).then(
      (file) => file?.bytes.length ?? 0,
      (error: unknown) => {
        if (isKind(error, "tooLarge")) return maxBytes + 1;
        // A folder has taken its place.
        if (isKind(error, "conflict")) return 0;
        throw error;
      },
    );
    sizes.set(path, { size });
    maxBytes -= size;
    if (maxBytes < 0) break;
  }
  requireProjectLimits(sizes);
}

async function writeTrees(
  user: Checkout,
  indexFile: string,
  start: string,
  { gone, changed, hidden }: Record<"gone" | "changed" | "hidden", string[]>,
): Promise<{ base: string; sent: string }> {
  const update = (paths: string[], ...flags: string[]): Promise<string> =>
    user.text(["update-index", ...flags, "-z", "--stdin"], { indexFile, input: nulSeparated(paths) });
  await user.text(["read-tree", start], { indexFile });
  await update(gone, "--force-remove");
  await update(changed, "--add", "--remove", "--replace");
  const base = await user.value(["write-tree"], { indexFile });
  await update(hidden, "--force-remove");
  return { base, sent: await user.value(["write-tree"], { indexFile }) };
}

/** The user's ask and deny rules apply to the job too. Their allow rules are for this machine only. */
async function rightsAt(services: Services, cwd: string): Promise<Result<"job/pack">["rights"]> {
  const { workspaces, settings, environment } = services;
  const rules = rulesOf(await workspaces.layers(environment, [cwd]));
  return {
    permissionMode: defaultOptions(services, (await settings.user()).settings).permissionMode,
    permissions: rules
      .filter(({ behavior, project }) => behavior !== "allow" && (!project || within(project, cwd) !== undefined))
      .map(({ toolName, pattern, behavior }) => ({ toolName, pattern, behavior })),
  };
}
