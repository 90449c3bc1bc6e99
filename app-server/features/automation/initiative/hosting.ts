// Which process runs a project's coordinators: the first that lives to claim them.

import { TillerError } from "../../../../shared/protocol/errors";
import { serverLog } from "../../../platform/server-log";
import { Claims } from "../../../platform/store/claims";
import { Host, type Parts } from "./host";
import { configuredProjects, DEFAULTS, optionsOf } from "./options";
import { hostClaimOf, savedOf } from "./records";

export class Hosting {
  private readonly hosts = new Map<string, Host>();
  private isClosed = false;

  constructor(readonly parts: Parts) {}

  get isBusy(): boolean {
    return [...this.hosts.values()].some(({ isBusy }) => isBusy);
  }

  idle(): Promise<unknown> {
    return Promise.all([...this.hosts.values()].map((host) => host.idle()));
  }

  own(project: string): Host | undefined {
    return this.hosts.get(project);
  }

  /** Nothing if another process has it. */
  claim(project: string): Promise<Host | undefined> {
    const { services } = this.parts;
    const { store, locks } = services;
    return locks.run(`hosting ${project}`, async () => {
      const options = await optionsOf(services, project);
      const isWanted = !this.hosts.has(project) && !this.isClosed;
      if (isWanted && (await new Claims(services, hostClaimOf(project)).claim(project, null)))
        this.hosts.set(project, new Host(this.parts, project, options, await savedOf(store, project)));
      this.hosts.get(project)?.configure(options);
      return this.hosts.get(project);
    });
  }

  async require(project: string, { evenIfOff = false } = {}): Promise<Host> {
    if (!evenIfOff && !(await optionsOf(this.parts.services, project)).enabled)
      throw new TillerError("unavailable", `Initiative is off for ${project}. Turn it on with initiative/configure.`);
    const host = await this.claim(project);
    if (host) return host;
    throw new TillerError(
      "unavailable",
      "Another Tiller process runs this project's initiative. Ask that one, as with --attach.",
    );
  }

  /** Starts a round in each project, and does not wait for them. */
  async tend(): Promise<void> {
    const projects = await configuredProjects(this.parts.services);
    for (const [project, host] of this.hosts) host.configure(projects.get(project)?.options ?? DEFAULTS);
    for (const [project, { options }] of projects) if (options.enabled) this.startRound(await this.claim(project));
  }

  startRound(host: Host | undefined): void {
    host?.round().catch((error: unknown) => serverLog("A round of initiative failed", error));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.hosts.values()].map((host) => host.close()));
  }
}
