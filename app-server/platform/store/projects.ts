import type { Project } from "../../../shared/features/center/protocol";
import { prepared } from "./prepared";
import { TenantTable } from "./side-tables";

const selectProject = prepared((db, { tenant, path }: { tenant: string; path: string }) =>
  db.selectFrom("projects").select("body").where("tenant", "=", tenant).where("path", "=", path),
);

/** The folders that the user has registered, each with its further work paths. */
export class Projects extends TenantTable {
  async all(): Promise<Project[]> {
    const query = this.db.selectFrom("projects").select("body").where("tenant", "=", this.tenant);
    return (await query.orderBy("path").execute()).map(({ body }) => JSON.parse(body) as Project);
  }

  async get(path: string): Promise<Project | undefined> {
    const [row] = await selectProject(this.db, { tenant: this.tenant, path });
    return row && (JSON.parse(row.body) as Project);
  }

  /** The project that has this folder as its main path or as a work path. */
  async of(folder: string): Promise<Project | undefined> {
    return (await this.get(folder)) ?? (await this.all()).find(({ workPaths }) => workPaths.includes(folder));
  }

  async put(project: Project): Promise<Project> {
    const body = JSON.stringify(project);
    await this.db
      .insertInto("projects")
      .values({ tenant: this.tenant, path: project.path, body })
      .onConflict((conflict) => conflict.columns(["tenant", "path"]).doUpdateSet({ body }))
      .execute();
    return project;
  }

  async rename(from: string, to: string): Promise<void> {
    const project = await this.of(from);
    if (!project) return;
    const renamed = (path: string): string => (path === from ? to : path);
    const { path, activePath, workPaths } = project;
    await this.remove(path);
    await this.put({
      ...project,
      path: renamed(path),
      activePath: renamed(activePath),
      workPaths: workPaths.map(renamed),
    });
  }

  async remove(path: string): Promise<void> {
    await this.db.deleteFrom("projects").where("tenant", "=", this.tenant).where("path", "=", path).execute();
  }
}
