// The methods that mean something else in a cluster, because they are about a process or its host.

import { TillerError } from "../../../shared/protocol/errors";
import type { Assembly, Handlers, Server } from "../../core/server";
import type { Machines } from "../../platform/cluster/machines";

function refusal(message: string): () => never {
  return () => {
    throw new TillerError("forbidden", message);
  };
}

const FOR_ALL: Partial<Handlers> = {
  "credentials/set": refusal("A team's workers take their keys from the operator's environment."),
  "session/equip": refusal("Turns run on a team's workers, which cannot call a client's tools."),
  // An editor's proxy is of no use to a worker.
  "network/set": async () => ({}),
};

/** The operator's space. */
export function scoped(space: Assembly, overrides: Partial<Handlers> = {}): Server {
  const all = { ...FOR_ALL, ...overrides };
  return { ...space, request: (method, params, peer) => space.request(method, params, peer, all) };
}

export function scopedToTenant(space: Assembly, machines: Machines, current: string | null): Server {
  const operators = refusal("On a team's server this is the operator's to do.");
  return scoped(space, {
    ...{
      "server/drain": operators,
      "server/doctor": operators,
      "provider/save": operators,
      "provider/test": operators,
    },
    ...{ "mcp/login": operators, "mcp/restart": operators, "mcp/list": async () => ({ items: [] }) },
    "model/ask": async (params, peer) => (params.baseUrl ? operators() : space.handlers["model/ask"](params, peer)),

    "machine/list": async () => ({ items: await machines.paired(), tenant: machines.tenant, current }),
    "machine/pair": async ({ name }) => ({ code: await machines.offerPairing(name) }),
    async "machine/revoke"({ name }) {
      if (await machines.revoke(name)) return {};
      throw new TillerError("notFound", `You have no machine named "${name}".`);
    },
  });
}
