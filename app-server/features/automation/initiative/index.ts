// Initiative, learning and evolution, for the projects that the user has turned them on for. Others load none of it.

import { initiativeMethods } from "../../../../shared/features/initiative/protocol";
import type { Need } from "../../../../shared/features/router/protocol";
import type { Ability, ContextNote, Step } from "../../../core/agent/step";
import { lazyHandlers, type Handlers, type ServerOptions } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Isolate } from "../../../core/sessions/create";
import { Watchers } from "../../../core/change-notifier";
import { Chore } from "../../../platform/periodic-task";
import type { Evaluator } from "../eval";
import type { Hosting } from "./hosting";
import { optionsOf } from "./options";
import { recordOf } from "./records";

const ROUND_MS = 5000;

export interface Initiatives {
  ability: Ability;
  handlers: Pick<Handlers, keyof typeof initiativeMethods>;
  needs: () => Promise<Need[]>;
  start(): void;
  isBusy(): boolean;
  idle(): Promise<unknown>;
  close(): Promise<void>;
}

export function initiatives(
  services: Services,
  isolate: Isolate,
  evaluator: Evaluator,
  door: ServerOptions["door"],
): Initiatives {
  const watchers = new Watchers("initiative/changed", services.team?.neighbours);
  let [loading, hosting]: [Promise<Hosting>?, Hosting?] = [];
  const parts = { services, isolate, evaluator, onChange: () => watchers.announce() };
  const load = (): Promise<Hosting> =>
    (loading ??= import("./hosting").then(({ Hosting }) => (hosting = new Hosting(parts))));
  // A broken settings file is reported to whoever next asks for something.
  const isWanted = async (): Promise<boolean> =>
    Boolean((await services.settings.user().catch(() => undefined))?.settings.initiative);
  const rounds = new Chore("see to initiative", async () =>
    hosting || (await isWanted()) ? (await load()).tend() : undefined,
  );

  return {
    ability: {
      async equip(step) {
        const notes = (await isWanted()) ? await trialNotes(step) : [];
        const ended = [...step.conversation.context.keys()].filter(
          (key) => key.startsWith(ON_TRIAL) && !notes.some((note) => note.key === key),
        );
        return { source: () => [...notes, ...ended.map((key) => ({ key, text: "This no longer holds." }))] };
      },
    },
    handlers: lazyHandlers(initiativeMethods, async () =>
      (await import("./methods")).handlers(await load(), (peer) => watchers.add(peer), Boolean(door)),
    ),
    needs: async () =>
      (await isWanted())
        ? (await import("./status")).actionsToReview(services, (project) => hosting?.own(project))
        : [],
    // Its methods need the process that runs it, and no client talks to a worker.
    start: () => door && door !== "worker" && rounds.every(ROUND_MS),
    isBusy: () => Boolean(hosting?.isBusy),
    idle: async () => hosting?.idle(),
    async close() {
      await rounds.stop();
      await (await loading)?.close();
    },
  };
}

const ON_TRIAL = "on trial: ";

/** A candidate on trial reaches the project's sessions as context, and no file is written. */
async function trialNotes({ services, state: { project } }: Step): Promise<ContextNote[]> {
  if (!(await optionsOf(services, project)).enabled) return [];
  const { candidates = [] } = (await recordOf(services.store, project, "evolution")) ?? {};
  return candidates
    .flatMap(({ status, change }) => (status === "trial" ? Object.entries(change) : []))
    .map(([path, text]) => ({ key: ON_TRIAL + path, text: text ?? "Disregard this file." }));
}
