import { join } from "node:path";
import { within } from "../../platform/environment/paths";
import type { Services } from "../services";

/** Gives a folder the sessions that it had under an earlier name. */
export async function adoptSessions({ store, log, environments: { local } }: Services, cwd: string): Promise<void> {
  const folderId = await local.folderId({ path: cwd });
  for (const { state } of folderId ? await store.sessions({ renamedTo: { folderId, cwd } }) : []) {
    // Under both names at once, it is mounted twice and has not moved.
    if ((await local.folderId({ path: state.cwd })) === folderId) continue;
    const depth = state.worktree && within(state.worktree.repository, state.cwd)?.split("/").filter(Boolean).length;
    const worktree = state.worktree && { ...state.worktree, repository: join(cwd, "../".repeat(depth ?? 0), ".") };
    // A worktree finds its repository by path. If this fails, the next review says so.
    if (worktree) await local.git({ cwd, args: ["worktree", "repair", worktree.path] }).catch(() => undefined);
    await log.append(state.sessionId, () => [
      { type: "session.moved", cwd, workDir: worktree ? state.workDir : cwd, worktree },
    ]);
  }
}
