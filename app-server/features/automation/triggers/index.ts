// Things that happen outside become messages. Rules filter them, then a small model, and their thread says whose they are.

import { setTimeout as sleep } from "node:timers/promises";
import { triggerMethods } from "../../../../shared/features/triggers/protocol";
import { lazyHandlers, type Handlers, type ServerOptions } from "../../../core/server";
import type { Services } from "../../../core/services";
import { Watchers } from "../../../core/change-notifier";
import { Chore } from "../../../platform/periodic-task";
import type { Speculate } from "../speculation";
import type { Desk } from "./service";
import { Echoes } from "./echoes";

const TEND_MS = 2000;

export interface Triggers {
  handlers: Pick<Handlers, keyof typeof triggerMethods>;
  announce: () => void;
  /** Hands on the triggers that were kept during a pause at the budget. */
  takeUpKept: () => Promise<void>;
  /** `onSourcesRun` is called again and again while any does. */
  start(onSourcesRun: () => Promise<void>): void;
  /** On the worker that has the job: runs the sources for as long as there are any. */
  keep(isOver: () => boolean): Promise<void>;
  hasRunningSources(): boolean;
  isBusy(): boolean;
  idle(): Promise<void>;
  close(): Promise<void>;
}

export function triggers(services: Services, speculate: Speculate, door: ServerOptions["door"]): Triggers {
  const { log, store, settings, team } = services;
  const echoes = new Echoes();
  const watchers = new Watchers("trigger/changed", team?.neighbours);
  const announce = (): void => watchers.announce();
  let [loading, desk]: [Promise<Desk>?, Desk?] = [];
  let chore: Chore | undefined;
  let runsSources = door === "daemon";

  const load = (): Promise<Desk> =>
    (loading ??= import("./service").then(
      ({ Desk }) => (desk = new Desk(services, echoes, speculate, () => runsSources, announce)),
    ));

  /** Someone who has no triggers loads none of their code. Returns whether anything is left to see to. */
  async function tend(): Promise<boolean> {
    // A broken settings file is reported to whoever next asks for something.
    const user = await settings.user().catch(() => undefined);
    const isAnyPending = (await store.triggers.find({ fates: ["pending"] }, 1)).length > 0;
    if (!desk && !user?.settings.triggers && !isAnyPending) return false;
    const isNeeded = isAnyPending || Object.keys(user?.settings.triggers?.sources ?? {}).length > 0;
    if (isNeeded && !runsSources) await team?.askForKeeper();
    await (await load()).tend();
    if (user) await desk?.statuses();
    return isNeeded;
  }

  log.onChange(({ events }) => echoes.hear(events));
  log.addReaction((state, events, batch) => {
    if (state.kind !== "dispatch" && !events.some(({ type }) => type === "thread.followed")) return undefined;
    return import("./delivery").then(async ({ react }) => void ((await react(state, events, batch)) && announce()));
  });

  return {
    handlers: lazyHandlers(triggerMethods, async () =>
      (await import("./methods")).handlers(services, await load(), (peer) => watchers.add(peer)),
    ),
    announce,
    async takeUpKept() {
      await (await load()).tend();
      announce();
    },
    start(onSourcesRun) {
      if (!door) return;
      chore = new Chore("see to the triggers", () =>
        tend().then(() => (desk?.hasRunningSources() ? onSourcesRun() : undefined)),
      );
      chore.every(TEND_MS);
      if (door === "daemon") chore.run();
    },
    async keep(isOver) {
      runsSources = true;
      try {
        while (!isOver() && (await tend())) await sleep(TEND_MS);
      } finally {
        runsSources = false;
        await desk?.statuses();
      }
    },
    hasRunningSources: () => Boolean(desk?.hasRunningSources()),
    isBusy: () => Boolean(desk?.pipeline.isBusy()),
    idle: async () => desk?.pipeline.idle(),
    async close() {
      await chore?.stop();
      await (await loading)?.close();
    },
  };
}
