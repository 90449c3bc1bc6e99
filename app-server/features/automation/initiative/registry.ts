// The coordinators that this process runs, by project. The first live process to claim a project runs its coordinators.

import { TillerError } from "../../../../shared/protocol/errors";
import { serverLog } from "../../../platform/server-log";
import { Claims } from "../../../platform/store/claims";
import { ProjectCoordinators, type InitiativeDependencies } from "./coordinators";
import { configuredProjects, DEFAULTS, optionsOf } from "./options";
import { hostClaimOf, loadSavedStates } from "./records";

export class CoordinatorRegistry {
  private readonly byProject = new Map<string, ProjectCoordinators>();
  private isClosed = false;

  constructor(readonly dependencies: InitiativeDependencies) {}

  get isBusy(): boolean {
    return [...this.byProject.values()].some(({ isBusy }) => isBusy);
  }

  idle(): Promise<unknown> {
    return Promise.all([...this.byProject.values()].map((coordinators) => coordinators.idle()));
  }

  /** The project's coordinators, if this process runs them. */
  own(project: string): ProjectCoordinators | undefined {
    return this.byProject.get(project);
  }

  /** Undefined if another process runs the project's coordinators. */
  claim(project: string): Promise<ProjectCoordinators | undefined> {
    const { services } = this.dependencies;
    const { store, locks } = services;
    return locks.run(`hosting ${project}`, async () => {
      const options = await optionsOf(services, project);
      const isWanted = !this.byProject.has(project) && !this.isClosed;
      if (isWanted && (await new Claims(services, hostClaimOf(project)).claim(project, null)))
        this.byProject.set(
          project,
          new ProjectCoordinators(this.dependencies, project, options, await loadSavedStates(store, project)),
        );
      this.byProject.get(project)?.configure(options);
      return this.byProject.get(project);
    });
  }

  async require(project: string, { evenIfOff = false } = {}): Promise<ProjectCoordinators> {
    if (!evenIfOff && !(await optionsOf(this.dependencies.services, project)).enabled)
      throw new TillerError("unavailable", `Initiative is off for ${project}. Turn it on with initiative/configure.`);
    const coordinators = await this.claim(project);
    if (coordinators) return coordinators;
    throw new TillerError(
      "unavailable",
      "Another Tiller process runs this project's initiative. Ask that one, as with --attach.",
    );
  }

  /** Starts a round in each project, and does not wait for them. */
  async runRounds(): Promise<void> {
    const projects = await configuredProjects(this.dependencies.services);
    for (const [project, coordinators] of this.byProject)
      coordinators.configure(projects.get(project)?.options ?? DEFAULTS);
    for (const [project, { options }] of projects) if (options.enabled) this.startRound(await this.claim(project));
  }

  startRound(coordinators: ProjectCoordinators | undefined): void {
    coordinators?.round().catch((error: unknown) => serverLog("A round of initiative failed", error));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.byProject.values()].map((coordinators) => coordinators.close()));
  }
}
