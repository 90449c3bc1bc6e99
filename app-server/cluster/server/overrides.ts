// Overrides the methods that behave differently in a cluster, because they concern one process or its host.

import { randomUUID } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { Result } from "../../../shared/protocol/methods";
import { hasWork } from "../../../shared/state/status";
import type { AppServer } from "../../core/app-server";
import type { Handlers, Peer, Server } from "../../core/server";
import type { Machines } from "../database/machines";

function refusal(message: string): () => never {
  return () => {
    throw new TillerError("forbidden", message);
  };
}

const FOR_ALL: Partial<Handlers> = {
  "credentials/set": refusal("A team server's worker nodes take their keys from the operator's environment."),
  async "session/equip"({ sessionId: _, ...clientTools }) {
    if (Object.values(clientTools).every((part) => !Object.keys(part ?? {}).length)) return {};
    throw new TillerError(
      "forbidden",
      "Client tools are not available on a team server, because turns run on its worker nodes.",
    );
  },
  "editor/offerModels": refusal("A team server's worker nodes cannot use an editor's models."),
  // An editor's proxy is of no use to a worker node.
  "network/set": async () => ({}),
};

async function waitUntilSpaceIdle(space: AppServer, peer: Peer): Promise<Record<string, never>> {
  const { store, log } = space.services;
  const left = new AbortController();
  const key = `idle ${randomUUID()}`;
  peer.hold(key, () => left.abort());
  while (!left.signal.aborted) {
    await space.idle();
    const [busy] = await store.sessions({ leased: true }, 1);
    if (busy) await log.until(busy.state.sessionId, (state) => !hasWork(state), left.signal);
    else peer.release(key);
  }
  return {};
}

/** Applies the overrides that hold in every space. The operator's space needs no others. */
export function withClusterOverrides(space: AppServer, overrides: Partial<Handlers> = {}): Server {
  const all = { ...FOR_ALL, "server/idle": (_: unknown, peer: Peer) => waitUntilSpaceIdle(space, peer), ...overrides };
  return { ...space, request: (method, params, peer) => space.request(method, params, peer, all) };
}

export function withTenantOverrides(space: AppServer, machines: Machines, current: string | null): Server {
  const operatorOnly = refusal("On a team server, only the operator can do this.");
  return withClusterOverrides(space, {
    "server/drain": operatorOnly,
    "server/doctor": operatorOnly,
    "provider/save": operatorOnly,
    "provider/test": operatorOnly,
    "provider/discover": operatorOnly,
    "provider/models": operatorOnly,
    "provider/beginSignIn": operatorOnly,
    "provider/finishSignIn": operatorOnly,
    "mcp/login": operatorOnly,
    "mcp/restart": operatorOnly,
    "mcp/add": operatorOnly,
    "mcp/list": async () => ({ items: [], problems: [] }),
    "model/ask": async (params, peer) =>
      params.baseUrl ? operatorOnly() : (space.request("model/ask", params, peer) as Promise<Result<"model/ask">>),

    "machine/list": async () => ({ items: await machines.paired(), tenant: machines.tenant, current }),
    "machine/pair": async ({ name }) => ({ code: await machines.offerPairing(name) }),
    async "machine/revoke"({ name }) {
      if (await machines.revoke(name)) return {};
      throw new TillerError("notFound", `You have no machine named "${name}".`);
    },
  });
}
