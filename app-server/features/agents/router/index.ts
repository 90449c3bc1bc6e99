// The one conversation. It and its workers are sessions, and all that passes between them is a message or an event.

import { ROUTER_ID } from "../../../../shared/features/router/ids";
import { pendingItemOf } from "../../../../shared/features/router/pending-item";
import type { routerMethods } from "../../../../shared/features/router/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { recall, routingAgent, workerNotes } from "./agent";
import type { RouterDependencies } from "./methods";
import { passOnMode, surface } from "./reactions";

export { recall };
export { belongsTo, followersOf } from "./followers";
export { firstMessageOf, timeOf } from "./recall";
export { dispatchIdOf, ensureDispatch, ensureRouter, tellRouter, threadOfDispatch } from "./sessions";
export { listWorkers } from "./tools";
export { trim } from "./trim";
export { deliveryOf, follow, startWorker } from "./workers";

export function router(
  services: Services,
  createWorktree: CreateWorktree,
  dependencies: RouterDependencies,
): Feature<keyof typeof routerMethods> {
  return {
    name: "router",
    methods: {
      routes: ["router/*", "worker/*", "recall/*", "need/*"],
      table: async () => (await import("../../../../shared/features/router/protocol")).routerMethods,
      handlers: async () => (await import("./methods")).handlers(services, createWorktree, dependencies),
    },
    hooks: {
      // A chat that follows no thread is not given Recall.
      toolset: ({ state }) =>
        state.kind === "worker" || state.threads.length ? { tools: [recall], context: workerNotes } : {},
    },
    kinds: {
      router: { agent: routingAgent(createWorktree, "router"), reservedId: ROUTER_ID, usesSendersFolder: true },
      dispatch: { agent: routingAgent(createWorktree, "dispatch"), pool: "background" },
      worker: { pool: "background" },
    },
    // A client reads Needs You again whenever a session is announced.
    watchedState: pendingItemOf,
    react(state, events, batch) {
      if (state.kind === "worker") return surface(state, events, batch);
      return state.kind === "router" ? passOnMode(events, batch) : undefined;
    },
  };
}
