import { join } from "node:path";
import { isKind } from "../../../shared/protocol/errors";
import { within } from "../../platform/environment/paths";
import type { Services } from "../services";

/** The main path of the project that a folder belongs to, under any of its names, such as a link to it. */
export async function projectAt(services: Services, folder: string | undefined): Promise<string | undefined> {
  if (!folder) return undefined;
  let path = folder;
  try {
    ({ path } = await services.environment.resolve({ from: folder, path: "." }));
    await adoptSessions(services, path);
  } catch (error) {
    // The sessions of an offline machine can still be listed.
    if (!isKind(error, "unavailable")) throw error;
  }
  return (await services.store.projects.of(path))?.path ?? path;
}

/** Moves sessions to `cwd` if they belong to the same folder under the name that it had before a rename. */
async function adoptSessions({ store, log, environment }: Services, cwd: string): Promise<void> {
  const folderId = await environment.folderId({ path: cwd });
  for (const { state } of folderId ? await store.sessions({ renamedTo: { folderId, cwd } }) : []) {
    // If the old name still leads to this folder, it is mounted twice and has not moved.
    if ((await environment.folderId({ path: state.cwd })) === folderId) continue;
    const depth = state.worktree && within(state.worktree.repository, state.cwd)?.split("/").filter(Boolean).length;
    const worktree = state.worktree && { ...state.worktree, repository: join(cwd, "../".repeat(depth ?? 0), ".") };
    // A worktree finds its repository by path. If this fails, the next review says so.
    if (worktree) await environment.git({ cwd, args: ["worktree", "repair", worktree.path] }).catch(() => undefined);
    await store.projects.rename(state.cwd, cwd);
    const project = state.project === state.cwd ? cwd : state.project;
    const place = { project, cwd, workDir: worktree ? state.workDir : cwd, worktree, folderId };
    await log.append(state.sessionId, () => [{ type: "session.moved", ...place, renamedFrom: state.cwd }]);
  }
}
