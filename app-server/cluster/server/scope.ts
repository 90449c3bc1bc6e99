// The methods that mean something else in a cluster, because they are about a process or its host.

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
  "credentials/set": refusal("A team's workers take their keys from the operator's environment."),
  async "session/equip"({ sessionId: _, ...loan }) {
    if (Object.values(loan).every((part) => !Object.keys(part ?? {}).length)) return {};
    throw new TillerError("forbidden", "Turns run on a team's workers, to which a client can lend nothing.");
  },
  // An editor's proxy is of no use to a worker.
  "network/set": async () => ({}),
};

async function allWorkersIdle(space: AppServer, peer: Peer): Promise<Record<string, never>> {
  const { store, log } = space.services;
  const [left, key] = [new AbortController(), `idle ${randomUUID()}`];
  peer.hold(key, () => left.abort());
  while (!left.signal.aborted) {
    await space.idle();
    const [busy] = await store.sessions({ leased: true }, 1);
    if (busy) await log.until(busy.state.sessionId, (state) => !hasWork(state), left.signal);
    else peer.release(key);
  }
  return {};
}

/** The operator's space. */
export function scoped(space: AppServer, overrides: Partial<Handlers> = {}): Server {
  const all = { ...FOR_ALL, "server/idle": (_: unknown, peer: Peer) => allWorkersIdle(space, peer), ...overrides };
  return { ...space, request: (method, params, peer) => space.request(method, params, peer, all) };
}

export function scopedToTenant(space: AppServer, machines: Machines, current: string | null): Server {
  const operators = refusal("On a team's server this is the operator's to do.");
  return scoped(space, {
    ...{
      "server/drain": operators,
      "server/doctor": operators,
      "provider/save": operators,
      "provider/test": operators,
    },
    ...{ "mcp/login": operators, "mcp/restart": operators, "mcp/list": async () => ({ items: [] }) },
    "model/ask": async (params, peer) =>
      params.baseUrl ? operators() : (space.request("model/ask", params, peer) as Promise<Result<"model/ask">>),

    "machine/list": async () => ({ items: await machines.paired(), tenant: machines.tenant, current }),
    "machine/pair": async ({ name }) => ({ code: await machines.offerPairing(name) }),
    async "machine/revoke"({ name }) {
      if (await machines.revoke(name)) return {};
      throw new TillerError("notFound", `You have no machine named "${name}".`);
    },
  });
}
