// The Router, the agent of the one conversation. It and its workers are sessions, and communicate only through messages
// and events.

import { ROUTER_ID } from "../../../../shared/features/router/ids";
import { pendingItemOf } from "../../../../shared/features/router/pending-item";
import type { routerMethods } from "../../../../shared/features/router/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { routingAgent, workerToolset } from "./agent";
import type { RouterDependencies } from "./methods";
import { passModeToWorkers, reportToRouter } from "./reactions";

export { loadReadingTools } from "./agent";
export { belongsToProject, followersOf } from "./followers";
export { firstMessageOf, formatTime } from "./recall";
export { dispatchIdOf, ensureDispatch, ensureRouter, appendToRouter, threadOfDispatch } from "./sessions";
export { trimConversation } from "./trim";
export { deliveryOf, followThread, startWorker } from "./workers";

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
    hooks: { toolset: workerToolset },
    kinds: {
      router: { agent: routingAgent(createWorktree, "router"), reservedId: ROUTER_ID, usesSendersFolder: true },
      dispatch: { agent: routingAgent(createWorktree, "dispatch"), pool: "background" },
      worker: { pool: "background" },
    },
    turn: { isUnattended: ({ kind }) => kind === "worker" },
    // A client reads Needs You again whenever a session is announced.
    watchedState: pendingItemOf,
    react(state, events, batch) {
      if (state.kind === "worker") return reportToRouter(state, events, batch);
      return state.kind === "router" ? passModeToWorkers(events, batch) : undefined;
    },
  };
}
