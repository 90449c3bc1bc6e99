// One process of a cluster: a server, which talks to clients and machines, or a worker, which takes the steps.

import { setMaxListeners } from "node:events";
import type { CreateAppServer } from "../../core/app-server";
import type { Server, ServerOptions } from "../../core/server";
import { logAsJson, serverLog } from "../../platform/server-log";
import { LOCAL_TENANT } from "../../platform/store/store";
import { joinCluster, type Cluster } from "../database/cluster";
import { TokenAuthenticator } from "./authenticator";
import { workOn } from "./claim-session";
import { scoped } from "./scope";
import { Spaces } from "./spaces";
import { observed } from "./telemetry";

const DEFAULT_JOBS = 200;
const MAX_KEEPERS = 1000;

/** What it returns is the operator's space. */
export async function startNode(createAppServer: CreateAppServer, options: ServerOptions): Promise<Server> {
  const role = options.role === "worker" ? "worker" : "server";
  const cluster = await joinCluster(options.variables.TILLER_DATABASE_URL, role);
  if (options.role) logAsJson({ host: cluster.members.self });
  // One tenant's stray failure must not end the others' work.
  process.on("unhandledRejection", (error) => serverLog("A failure went unhandled", error));
  const otlp = options.variables.OTEL_EXPORTER_OTLP_ENDPOINT
    ? (await import("./otlp")).startOtlp({
        "service.name": `tiller-${role}`,
        "service.instance.id": cluster.members.self,
      })
    : undefined;
  const createObserved: CreateAppServer = (...given) =>
    createAppServer(...given).then((space) => (otlp ? observed(space, otlp) : space));
  const spaces = new Spaces(cluster, createObserved, options);
  const { space: own } = await spaces.enter(LOCAL_TENANT);
  const authenticator = new TokenAuthenticator(cluster, spaces);

  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  const working = role === "worker" ? work(cluster, spaces, options.jobs ?? DEFAULT_JOBS, leaving.signal) : undefined;
  async function drain(): Promise<void> {
    leaving.abort();
    await Promise.all([working, authenticator.drain()]);
  }
  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    leaving.abort();
    cluster.postgres.patienceMs = 0;
    await authenticator.close();
    await spaces.close(working);
    await Promise.all([cluster.leave(), otlp?.close()]);
  }
  return {
    ...scoped(own),
    cluster: {
      authenticator,
      drain,
      problem: () => (leaving.signal.aborted ? "It is draining." : cluster.postgres.problem),
    },
    drained: own.drained.then(drain),
    close: () => (closing ??= close()),
  };
}

function work({ jobs }: Cluster, spaces: Spaces, atOnce: number, leaving: AbortSignal): Promise<unknown> {
  return Promise.all([
    jobs.work(
      "turns",
      atOnce,
      ({ space, sessionId }, job, lost) =>
        spaces.use(space, ({ services }) => workOn(services, { sessionId, job, lost, leaving })),
      leaving,
    ),
    jobs.work(
      "keepers",
      MAX_KEEPERS,
      async ({ space }, _, lost) => {
        await spaces.use(space, (open) => open.lead(() => lost.aborted || leaving.aborted));
        // The sources still stand, so the job is for another worker.
        return leaving.aborted ? "again" : undefined;
      },
      leaving,
    ),
  ]);
}
