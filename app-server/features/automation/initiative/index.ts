// Initiative, learning and evolution, for the projects where the user has turned them on. If there is no such project,
// none of their code is loaded.

import type { initiativeMethods } from "../../../../shared/features/initiative/protocol";
import type { Need } from "../../../../shared/features/router/protocol";
import type { ContextNote, Step } from "../../../core/agent/step";
import { ChangeNotifier } from "../../../core/change-notifier";
import type { Feature } from "../../../core/feature";
import type { ServerOptions } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { PeriodicTask } from "../../../platform/periodic-task";
import type { Evaluator } from "../eval";
import type { CoordinatorRegistry } from "./registry";
import { optionsOf } from "./options";
import { recordOf } from "./records";

const ROUND_MS = 5000;

export interface Initiative extends Feature<keyof typeof initiativeMethods> {
  /** The open questions, and the actions that wait for the user's review, for Needs You. */
  needs: () => Promise<Need[]>;
  dismiss: (need: Need) => Promise<void>;
}

export function initiative(
  services: Services,
  createWorktree: CreateWorktree,
  evaluator: Evaluator,
  role: ServerOptions["role"],
): Initiative {
  const notifier = new ChangeNotifier("initiative/changed", services.cluster?.pubSub);
  let loading: Promise<CoordinatorRegistry> | undefined;
  let registry: CoordinatorRegistry | undefined;
  const dependencies = { services, createWorktree, evaluator, onChange: () => notifier.announce() };
  function load(): Promise<CoordinatorRegistry> {
    loading ??= import("./registry").then(({ CoordinatorRegistry }) => {
      registry = new CoordinatorRegistry(dependencies);
      return registry;
    });
    return loading;
  }
  // A broken settings file is ignored here, because the next request reports it.
  const isConfigured = async (): Promise<boolean> =>
    Boolean((await services.settings.user().catch(() => undefined))?.settings.initiative);
  const rounds = new PeriodicTask("see to initiative", async () =>
    registry || (await isConfigured()) ? (await load()).runRounds() : undefined,
  );

  return {
    name: "initiative",
    kinds: { initiative: { readOnlyReason: "This session only keeps a project's lessons and spend." } },
    hooks: {
      async toolset(step) {
        const notes = (await isConfigured()) ? await trialNotes(step) : [];
        const ended = [...step.conversation.context.keys()].filter(
          (key) => key.startsWith(ON_TRIAL) && !notes.some((note) => note.key === key),
        );
        return { context: () => [...notes, ...ended.map((key) => ({ key, text: "This no longer holds." }))] };
      },
    },
    methods: {
      routes: ["initiative/*", "evolution/*"],
      table: async () => (await import("../../../../shared/features/initiative/protocol")).initiativeMethods,
      handlers: async () =>
        (await import("./methods")).handlers(await load(), (peer) => notifier.add(peer), Boolean(role)),
    },
    async needs() {
      if (!(await isConfigured())) return [];
      const { actionsToReview, openQuestions } = await import("./status");
      return [
        ...(await openQuestions(services)),
        ...(await actionsToReview(services, (project) => registry?.own(project))),
      ];
    },
    async dismiss({ project, suggestionId = "" }) {
      await (await import("./suggestions")).respond(await load(), project, { suggestionId, response: "dismiss" });
    },
    // Initiative's methods must be answered by the process that runs it, and no client connects to a worker node.
    start() {
      if (role && role !== "worker") rounds.every(ROUND_MS);
    },
    isBusy: () => Boolean(registry?.isBusy),
    idle: async () => registry?.idle(),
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
