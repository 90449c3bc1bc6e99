// Triggers turn outside events into messages. Rules filter them, then a small model does, and their thread decides
// which session gets them.

import { setTimeout as sleep } from "node:timers/promises";
import type { triggerMethods } from "../../../../shared/features/triggers/protocol";
import { ChangeNotifier } from "../../../core/change-notifier";
import type { Feature } from "../../../core/feature";
import type { ServerOptions } from "../../../core/server";
import type { Services } from "../../../core/services";
import { PeriodicTask } from "../../../platform/periodic-task";
import type { Speculate } from "../speculation";
import { EchoFilter } from "./echo-filter";
import type { TriggerService } from "./service";

const POLL_MS = 2000;

export interface Triggers extends Feature<keyof typeof triggerMethods> {
  /** Tells the clients that watch the triggers to read them again. */
  announce: () => void;
  /** Delivers the triggers that waited during a pause at the budget. */
  deliverPending: () => Promise<void>;
  hasRunningSources(): boolean;
  /** The listener is called every few seconds for as long as any source runs. */
  whileSourcesRun(listener: () => Promise<void>): void;
}

export function triggers(services: Services, speculate: Speculate, role: ServerOptions["role"]): Triggers {
  const { store, settings, cluster } = services;
  const echoFilter = new EchoFilter();
  const notifier = new ChangeNotifier("trigger/changed", cluster?.pubSub);
  const announce = (): void => notifier.announce();
  const sourceListeners: (() => Promise<void>)[] = [];
  let loading: Promise<TriggerService> | undefined;
  let service: TriggerService | undefined;
  let runsSources = role === "daemon";

  function load(): Promise<TriggerService> {
    loading ??= import("./service").then(({ TriggerService }) => {
      service = new TriggerService(services, echoFilter, speculate, () => runsSources, announce);
      return service;
    });
    return loading;
  }

  /**
   * Takes over pending triggers and syncs the sources. Returns whether there is any of either. For a user with no
   * triggers it loads none of their code.
   */
  async function poll(): Promise<boolean> {
    // A broken settings file is ignored here, because the next request reports it.
    const user = await settings.user().catch(() => undefined);
    const isAnyPending = (await store.triggers.find({ fates: ["pending"] }, 1)).length > 0;
    if (!service && !user?.settings.triggers && !isAnyPending) return false;
    const isNeeded = isAnyPending || Object.keys(user?.settings.triggers?.sources ?? {}).length > 0;
    if (isNeeded && !runsSources) await cluster?.requestLeader();
    await (await load()).takeOverPending();
    if (user) await service?.statuses();
    return isNeeded;
  }

  const hasRunningSources = (): boolean => Boolean(service?.hasRunningSources());
  const polling = new PeriodicTask("check the triggers", async () => {
    await poll();
    if (hasRunningSources()) await Promise.all(sourceListeners.map((listener) => listener()));
  });

  return {
    name: "triggers",
    methods: {
      routes: ["trigger/*", "thread/*"],
      table: async () => (await import("../../../../shared/features/triggers/protocol")).triggerMethods,
      handlers: async () => (await import("./methods")).handlers(services, await load(), (peer) => notifier.add(peer)),
    },
    react(state, events, batch) {
      if (state.kind !== "dispatch" && !events.some(({ type }) => type === "thread.followed")) return undefined;
      return import("./delivery").then(async ({ react }) => {
        if (await react(state, events, batch)) announce();
      });
    },
    onChange: ({ events }) => echoFilter.record(events),
    start() {
      if (role) polling.every(POLL_MS);
      if (role === "daemon") polling.run();
    },
    async lead(isOver) {
      runsSources = true;
      try {
        while (!isOver() && (await poll())) await sleep(POLL_MS);
      } finally {
        runsSources = false;
        await service?.statuses();
      }
    },
    isBusy: () => Boolean(service?.pipeline.isBusy()) || hasRunningSources(),
    idle: async () => service?.pipeline.idle(),
    async close() {
      await polling.stop();
      await (await loading)?.close();
    },

    announce,
    async deliverPending() {
      await (await load()).takeOverPending();
      announce();
    },
    hasRunningSources,
    whileSourcesRun(listener) {
      sourceListeners.push(listener);
    },
  };
}
