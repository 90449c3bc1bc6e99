import type { Handlers, Peer, Server, ServerOptions } from "./server";
import type { Services } from "./services";
import type { Scheduler } from "./sessions/scheduler";
import type { Site } from "./backend";

/** A server, with what a cluster needs of its insides. */
export interface Assembly extends Server {
  services: Services;
  scheduler: Scheduler;
  handlers: Handlers;
  request(method: string, params: unknown, peer: Peer, overrides?: Partial<Handlers>): Promise<unknown>;
  /** Runs the trigger sources for as long as there are any. */
  keepSources(isOver: () => boolean): Promise<void>;
}

export type Assemble = (site: Site, options: ServerOptions) => Promise<Assembly>;
