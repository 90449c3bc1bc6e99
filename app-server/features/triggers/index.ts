// Things that happen outside become messages. Rules filter them, then a small model, and their thread says whose they are.

import { triggerMethods } from "../../../shared/protocol/trigger";
import { Chore } from "../../core/chore";
import { lazyHandlers, type Handlers, type ServerOptions } from "../../core/server";
import type { Services } from "../../core/services";
import { Watchers } from "../../core/watchers";
import type { Speculate } from "../speculation";
import type { Desk } from "./desk";
import { Echoes } from "./echoes";

const TEND_MS = 2000;

export interface Triggers {
  handlers: Pick<Handlers, keyof typeof triggerMethods>;
  announce: () => void;
  /** `onSourcesRun` is called again and again while any does. */
  start(onSourcesRun: () => Promise<void>): void;
  hasRunningSources(): boolean;
  isBusy(): boolean;
  idle(): Promise<void>;
  close(): Promise<void>;
}

export function triggers(services: Services, speculate: Speculate, door: ServerOptions["door"]): Triggers {
  const { log, store, settings } = services;
  const echoes = new Echoes();
  const watchers = new Watchers("trigger/changed");
  const announce = (): void => watchers.announce();
  let [loading, desk]: [Promise<Desk>?, Desk?] = [];
  let chore: Chore | undefined;

  const load = (): Promise<Desk> =>
    (loading ??= import("./desk").then(
      ({ Desk }) => (desk = new Desk(services, echoes, speculate, door === "daemon", announce)),
    ));

  /** Someone who has no triggers loads none of their code. */
  async function tend(): Promise<void> {
    // A broken settings file is reported to whoever next asks for something.
    const user = await settings.user().catch(() => undefined);
    if (!desk && !user?.settings.triggers && !(await store.triggers.find({ fates: ["pending"] }, 1)).length) return;
    await (await load()).tend();
    if (user) await desk?.statuses();
  }

  log.onChange(({ events }) => echoes.hear(events));
  log.addReaction((state, events, batch) => {
    if (state.kind !== "dispatch" && !events.some(({ type }) => type === "thread.followed")) return undefined;
    return import("./routing").then(async ({ react }) => void ((await react(state, events, batch)) && announce()));
  });

  return {
    handlers: lazyHandlers(triggerMethods, async () =>
      (await import("./methods")).handlers(services, await load(), (peer) => watchers.add(peer)),
    ),
    announce,
    start(onSourcesRun) {
      if (!door) return;
      chore = new Chore("see to the triggers", () =>
        tend().then(() => (desk?.hasRunningSources() ? onSourcesRun() : undefined)),
      );
      chore.every(TEND_MS);
      if (door === "daemon") chore.run();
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
