// The evaluations that are running, and the folders that they work in.

import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import { serverLog } from "../../../platform/server-log";

const RUNS_FOLDER = "eval-runs";

export class ActiveEvals {
  private readonly all = new Map<string, { stop: AbortController; done: Promise<unknown> }>();
  private readonly closer = new AbortController();
  readonly closing = this.closer.signal;

  async run<T>(evalId: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.all.has(evalId)) throw new TillerError("alreadyExists", `The evaluation ${evalId} is still running.`);
    const stop = new AbortController();
    const done = work(AbortSignal.any([stop.signal, this.closing]));
    this.all.set(evalId, { stop, done });
    return done.finally(() => this.all.delete(evalId));
  }

  /** Returns false if no evaluation has that id. */
  cancel(evalId: string): boolean {
    this.all.get(evalId)?.stop.abort();
    return this.all.has(evalId);
  }

  async close(): Promise<void> {
    this.closer.abort();
    await Promise.allSettled([...this.all.values()].map(({ done }) => done));
  }
}

/** The folder's name has this process's id, so that another process can tell when it has been abandoned. */
export async function inRunFolder<T>(services: Services, work: (folder: string) => Promise<T>): Promise<T> {
  const name = join(RUNS_FOLDER, `${services.hosts.self}_${randomUUID().slice(0, 8)}`);
  const folder = await services.environment.ownFolder({ name });
  return work(folder).finally(() => remove(services, folder));
}

export async function removeAbandonedRunFolders(services: Services): Promise<void> {
  const { environment } = services;
  const path = await environment.ownFolder({ name: RUNS_FOLDER });
  for (const name of await environment.listFolder({ path }))
    if (!services.hosts.isAlive(name.replace(/_\w+$/, ""))) await remove(services, join(path, name));
}

function remove({ environment }: Services, path: string): Promise<void> {
  return environment.removeFolder({ path }).catch((error: unknown) => serverLog(`Cannot remove ${path}`, error));
}
