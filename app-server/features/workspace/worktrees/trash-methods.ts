import { isAbsolute, join, posix } from "node:path";
import type { TrashEntry, trashMethods } from "../../../../shared/features/worktrees/trash";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Environment } from "../../../platform/environment/environment";
import { requireFolder } from "../../../platform/environment/paths";
import { objectAt, openCheckout } from "./inspect";

export function trashHandlers({ environment }: Services): Pick<Handlers, keyof typeof trashMethods> {
  return {
    "trash/list": async () => ({ items: await environment.listTrash() }),

    async "trash/restore"({ trashId, to: given, paths }) {
      const entry = (await environment.listTrash()).find((one) => one.trashId === trashId);
      if (!entry)
        throw new TillerError("notFound", `The trash has no entry ${trashId}. List them with \`tiller trash\`.`);
      const to = await destinationOf(environment, entry, given);
      const files = await environment.restoreTrash({ trashId, to, paths: paths?.map(innerPath) });
      return { to, ...files, ...(paths ? { branches: [], problems: [] } : await restoreCommits(environment, entry)) };
    },
  };
}

async function destinationOf(environment: Environment, entry: TrashEntry, given: string | undefined): Promise<string> {
  if (given === undefined)
    return (await openCheckout(environment, entry.from))?.folder ?? requireFolder(environment, entry.repository);
  const { path, kind } = await environment.resolve({ from: given, path: "." });
  return kind === "missing" && isAbsolute(given) ? path : requireFolder(environment, given);
}

function innerPath(given: string): string {
  const path = posix.normalize(given).replace(/\/$/, "");
  if (!isAbsolute(path) && !path.split(/[/\\]/).includes("..")) return path === "." ? "" : path;
  throw new TillerError(
    "invalidParams",
    `Name a file as the trash lists it, from the worktree's root, not as ${given}.`,
  );
}

/** The branches get new names, so that none of the user's is moved. */
async function restoreCommits(
  environment: Environment,
  { trashId, folder, repository, bundles }: TrashEntry,
): Promise<Pick<Result<"trash/restore">, "branches" | "problems">> {
  const branches = [];
  const problems = [];
  for (const [index, { repository: submodule }] of bundles.entries()) {
    const file = join(folder, "commits", `${index}.bundle`);
    try {
      const checkout = await openCheckout(environment, join(repository, submodule));
      if (!checkout) throw new Error(`${join(repository, submodule)} is not a git repository.`);
      for (const [position, line] of (await checkout.list(["bundle", "unbundle", file])).entries()) {
        const branch = `restored/${trashId}${position ? `-${position + 1}` : ""}`;
        const ref = `refs/heads/${branch}`;
        if (!(await objectAt(checkout, ref))) await checkout.text(["update-ref", ref, line.replace(/ .*/, ""), ""]);
        branches.push(submodule ? `${branch} (in ${submodule})` : branch);
      }
    } catch (error) {
      problems.push(`The commits stay in ${file}. ${messageOf(error)}`);
    }
  }
  return { branches, problems };
}
