// Starts one process of a cluster. A server talks to clients and machines, and a worker node takes the sessions' steps.

import { setMaxListeners } from "node:events";
import type { CreateAppServer } from "../../core/app-server";
import type { Server, ServerOptions } from "../../core/server";
import { logAsJson, serverLog } from "../../platform/server-log";
import { LOCAL_TENANT } from "../../platform/store/store";
import { joinCluster, type Cluster } from "../database/cluster";
import { TokenAuthenticator } from "./authenticator";
import { runQueueEntry } from "./claim-session";
import { withClusterOverrides } from "./overrides";
import { Spaces } from "./spaces";
import { withTelemetry } from "./telemetry";

const DEFAULT_CONCURRENCY = 200;
const MAX_LED_SPACES = 1000;

/** The returned server is the operator's space. */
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
    createAppServer(...given).then((space) => (otlp ? withTelemetry(space, otlp) : space));
  const spaces = new Spaces(cluster, createObserved, options);
  const { space: own } = await spaces.enter(LOCAL_TENANT);
  const authenticator = new TokenAuthenticator(cluster, spaces);

  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  const working =
    role === "worker" ? work(cluster, spaces, options.jobs ?? DEFAULT_CONCURRENCY, leaving.signal) : undefined;
  async function drain(): Promise<void> {
    leaving.abort();
    await Promise.all([working, authenticator.drain()]);
  }
  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    leaving.abort();
    cluster.postgres.outageTimeoutMs = 0;
    await authenticator.close();
    await spaces.close(working);
    await Promise.all([cluster.leave(), otlp?.close()]);
  }
  return {
    ...withClusterOverrides(own),
    cluster: {
      authenticator,
      drain,
      problem: () => (leaving.signal.aborted ? "It is draining." : cluster.postgres.problem),
    },
    drained: own.drained.then(drain),
    close: () => (closing ??= close()),
  };
}

function work({ queue }: Cluster, spaces: Spaces, concurrency: number, leaving: AbortSignal): Promise<unknown> {
  return Promise.all([
    queue.work(
      "turns",
      concurrency,
      ({ space, sessionId }, queueEntryId, lost) =>
        spaces.use(space, ({ services }) => runQueueEntry(services, { sessionId, queueEntryId, lost, leaving })),
      leaving,
    ),
    queue.work(
      "keepers",
      MAX_LED_SPACES,
      async ({ space }, _, lost) => {
        await spaces.use(space, (open) => open.lead(() => lost.aborted || leaving.aborted));
        // The space still needs a leader, so the entry goes back to the queue for another node.
        return leaving.aborted ? "again" : undefined;
      },
      leaving,
    ),
  ]);
}
