// Things that happen outside become messages. Rules filter them, then a small model, and their thread says whose they are.

import { setTimeout as sleep } from "node:timers/promises";
import type { triggerMethods } from "../../../../shared/features/triggers/protocol";
import { ChangeNotifier } from "../../../core/change-notifier";
import type { Feature } from "../../../core/feature";
import type { ServerOptions } from "../../../core/server";
import type { Services } from "../../../core/services";
import { PeriodicTask } from "../../../platform/periodic-task";
import type { Speculate } from "../speculation";
import { Echoes } from "./echoes";
import type { TriggerService } from "./service";

const TEND_MS = 2000;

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
  const echoes = new Echoes();
  const notifier = new ChangeNotifier("trigger/changed", cluster?.pubSub);
  const announce = (): void => notifier.announce();
  const sourceListeners: (() => Promise<void>)[] = [];
  let loading: Promise<TriggerService> | undefined;
  let service: TriggerService | undefined;
  let runsSources = role === "daemon";

  const load = (): Promise<TriggerService> =>
    (loading ??= import("./service").then(
      ({ TriggerService }) => (service = new TriggerService(services, echoes, speculate, () => runsSources, announce)),
    ));

  /** Someone who has no triggers loads none of their code. Returns whether anything is left to see to. */
  async function tend(): Promise<boolean> {
    // A broken settings file is reported to whoever next asks for something.
    const user = await settings.user().catch(() => undefined);
    const isAnyPending = (await store.triggers.find({ fates: ["pending"] }, 1)).length > 0;
    if (!service && !user?.settings.triggers && !isAnyPending) return false;
    const isNeeded = isAnyPending || Object.keys(user?.settings.triggers?.sources ?? {}).length > 0;
    if (isNeeded && !runsSources) await cluster?.requestLeader();
    await (await load()).tend();
    if (user) await service?.statuses();
    return isNeeded;
  }

  const hasRunningSources = (): boolean => Boolean(service?.hasRunningSources());
  const polling = new PeriodicTask("check the triggers", async () => {
    await tend();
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
    onChange: ({ events }) => echoes.hear(events),
    start() {
      if (role) polling.every(TEND_MS);
      if (role === "daemon") polling.run();
    },
    async lead(isOver) {
      runsSources = true;
      try {
        while (!isOver() && (await tend())) await sleep(TEND_MS);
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
      await (await load()).tend();
      announce();
    },
    hasRunningSources,
    whileSourcesRun: (listener) => void sourceListeners.push(listener),
  };
}
