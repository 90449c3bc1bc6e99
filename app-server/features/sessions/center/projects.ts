import type { centerMethods, Project } from "../../../../shared/features/center/protocol";
import { requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { projectAt } from "../../../core/sessions/renamed-folders";
import { requireFolder } from "../../../platform/environment/paths";
import type { Store } from "../../../platform/store/store";

type ProjectMethod = Extract<keyof typeof centerMethods, `project/${string}`>;

export function projectHandlers(services: Services): Pick<Handlers, ProjectMethod> {
  const { store, log, environment } = services;

  /** This does not require the folder to exist, so that a deleted folder can still be removed from its project. */
  const realPath = async (path: string): Promise<string> => (await environment.resolve({ from: path, path: "." })).path;

  async function change<T>(given: string, work: (project: Project, store: Store) => Promise<T>): Promise<T> {
    const path = await realPath(given);
    return store.write(async (locked) => {
      const project = await locked.projects.of(path);
      if (project) return work(project, locked);
      throw new TillerError("notFound", `${given} is not a registered project. Register it with project/register.`);
    });
  }

  function requireWorkPath({ workPaths }: Project, path: string): void {
    if (!workPaths.includes(path))
      throw new TillerError("notFound", `${path} is not an additional work path of this project.`);
  }

  /** Moves each session of the project `from` to the project that `ownerOf` names. */
  async function moveSessions(from: string, ownerOf: (state: SessionState) => string): Promise<void> {
    for (const { state } of await store.sessions({ project: from })) {
      await log.append(state.sessionId, (now) => {
        const { cwd, workDir, worktree, folderId } = now;
        return ownerOf(now) === from
          ? []
          : [{ type: "session.moved", project: ownerOf(now), cwd, workDir, worktree, folderId }];
      });
    }
  }

  return {
    "project/list": async () => ({ items: await store.projects.all() }),

    async "project/register"({ path: given }) {
      const path = await requireFolder(environment, given);
      await projectAt(services, path);
      const fresh = { path, workPaths: [], activePath: path, switchedAt: 0 };
      return (
        (await store.projects.of(path)) ??
        store.write(async ({ projects }) => (await projects.of(path)) ?? projects.put(fresh))
      );
    },

    async "project/unregister"({ project, confirm }) {
      requireConfirmation(confirm, "forgets the project");
      const path = await change(project, async ({ path }, { projects }) => projects.remove(path).then(() => path));
      await moveSessions(path, ({ cwd }) => cwd);
      return {};
    },

    async "project/addPath"({ project: given, path: folder }) {
      const path = await requireFolder(environment, folder);
      const changed = await change(given, async (project, { projects }) => {
        const owner = await projects.of(path);
        if (owner?.path === project.path) return project;
        if (owner?.workPaths.length)
          throw new TillerError(
            "alreadyExists",
            `${path} belongs to the project ${owner.path}, which has several paths. Remove it there first.`,
          );
        await projects.remove(path);
        return projects.put({ ...project, workPaths: [...project.workPaths, path] });
      });
      await moveSessions(path, () => changed.path);
      return changed;
    },

    async "project/switchPath"({ project: given, path: folder }) {
      const activePath = await requireFolder(environment, folder);
      return change(given, (project, { projects }) => {
        if (activePath !== project.path) requireWorkPath(project, activePath);
        return projects.put({ ...project, activePath, switchedAt: Date.now() });
      });
    },

    async "project/removePath"({ project: given, path: folder, confirm }) {
      const path = await realPath(folder);
      return change(given, (project, { projects }) => {
        requireWorkPath(project, path);
        if (project.activePath === path)
          throw new TillerError("conflict", `${path} is the active path. Switch to the main one first.`, []);
        requireConfirmation(confirm, "removes the work path");
        return projects.put({ ...project, workPaths: project.workPaths.filter((other) => other !== path) });
      });
    },
  };
}
