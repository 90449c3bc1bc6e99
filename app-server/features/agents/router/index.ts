// The one conversation. It and its workers are sessions, and all that passes between them is a message or an event.

import { routerMethods } from "../../../../shared/features/router/protocol";
import type { Ability, Agent } from "../../../core/agent/step";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Isolate } from "../../../core/sessions/create";
import { recall, routingAgent, workerNotes } from "./agent";
import type { Neighbours } from "./methods";
import { passOnMode, surface } from "./reactions";

export { recall };
export { firstMessageOf, timeOf } from "./recall";
export { dispatchIdOf, ensureDispatch, ensureRouter, tellRouter, threadOfDispatch } from "./sessions";
export { listWorkers } from "./tools";
export { trim } from "./trim";
export { oneLine } from "./view";
export { deliveryOf, follow, startWorker } from "./workers";

export interface Router {
  agents: Record<"router" | "dispatch", Agent>;
  /** For the coding agent. A chat that follows no thread is not given Recall. */
  ability: Ability;
  handlers: Pick<Handlers, keyof typeof routerMethods>;
}

export function router(services: Services, isolate: Isolate, neighbours: Neighbours): Router {
  services.log.addReaction((state, events, batch) => {
    if (state.kind === "worker") return surface(state, events, batch);
    return state.kind === "router" ? passOnMode(events, batch) : undefined;
  });
  return {
    agents: { router: routingAgent(isolate, "router"), dispatch: routingAgent(isolate, "dispatch") },
    ability: {
      equip: ({ state }) =>
        state.kind === "worker" || state.threads.length ? { tools: [recall], source: workerNotes } : {},
    },
    handlers: lazyHandlers(routerMethods, async () =>
      (await import("./methods")).handlers(services, isolate, neighbours),
    ),
  };
}
