import type { initiativeMethods, InitiativeStatus } from "../../../../shared/features/initiative/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { Proposal } from "../../../../shared/protocol/proposal";
import type { Handlers, Peer } from "../../../core/server";
import { withoutUndefined } from "../../../core/sessions/create";
import { projectAt } from "../../../core/sessions/renamed-folders";
import { requireFolder } from "../../../platform/environment/paths";
import { candidateOf } from "./candidates";
import type { CoordinatorRegistry } from "./registry";
import { projectOpenedEvent } from "./observer";
import { configuredProjects, optionsOf } from "./options";
import { saveRecord } from "./records";
import { markRead } from "./shares";
import { statusOf } from "./status";
import { respond } from "./suggestions";

/**
 * A long-lived process claims a project as soon as it is asked about it. Any other process does so only to carry out a
 * request.
 */
export function handlers(
  registry: CoordinatorRegistry,
  watch: (peer: Peer) => void,
  isLongLived: boolean,
): Pick<Handlers, keyof typeof initiativeMethods> {
  const { services, onChange } = registry.dependencies;
  const { store, settings, environment } = services;
  const projectOf = async (cwd: string): Promise<string> =>
    (await projectAt(services, await requireFolder(environment, cwd))) ?? cwd;
  const status = (project: string): Promise<InitiativeStatus> => statusOf(services, project, registry.own(project));

  async function proposalOf(id: string): Promise<Proposal> {
    const [found] = await store.proposals.find({ id });
    if (found) return found.proposal;
    throw new TillerError("notFound", `There is no proposal "${id}". List them with proposal/list.`);
  }

  const candidateHandler =
    (action: "trial" | "promote" | "rollback") =>
    async ({ proposalId }: Params<"evolution/trial">): Promise<Result<"evolution/trial">> => {
      const coordinators = await registry.require((await proposalOf(proposalId)).project, {
        evenIfOff: action !== "trial",
      });
      return { candidate: await coordinators.evolution[action](proposalId) };
    };

  return {
    async "initiative/get"({ cwd, watch: isWatched }, peer) {
      const project = await projectOf(cwd);
      if (isWatched) watch(peer);
      if (isLongLived && (await optionsOf(services, project)).enabled) await registry.claim(project);
      return status(project);
    },

    async "initiative/configure"({ cwd, ...changes }) {
      const project = await projectOf(cwd);
      const { key = project, options } = (await configuredProjects(services)).get(project) ?? {};
      const isTurnedOn = changes.enabled && !options?.enabled;
      // Events from the time when initiative was off are skipped.
      if (isTurnedOn) await saveRecord(store, project, "readAt", Date.now());
      await settings.edit(() =>
        Object.entries(withoutUndefined(changes)).map(([name, value]) => ({ path: ["initiative", key, name], value })),
      );
      const coordinators = isTurnedOn || registry.own(project) ? await registry.claim(project) : undefined;
      if (isTurnedOn) await coordinators?.record(await projectOpenedEvent(services, project));
      onChange();
      return status(project);
    },

    async "initiative/presence"({ cwd, opened, typing }) {
      const project = await projectOf(cwd);
      const { enabled } = await optionsOf(services, project);
      const coordinators = enabled ? await registry.claim(project) : undefined;
      if (typing) coordinators?.noteTyping();
      if (opened) await coordinators?.record(await projectOpenedEvent(services, project));
      return { enabled };
    },

    async "initiative/tick"({ cwd }) {
      const project = await projectOf(cwd);
      await (await registry.require(project)).round(true);
      return status(project);
    },

    async "initiative/review"({ cwd, actionId, outcome }) {
      const coordinators = await registry.require(await projectOf(cwd), { evenIfOff: true });
      await coordinators.initiative.resolveAction(actionId, outcome);
      return {};
    },

    "initiative/respond": async ({ cwd, ...request }) => ({
      suggestion: await respond(registry, await projectOf(cwd), request),
    }),

    async "initiative/read"({ cwd, shareIds }) {
      const project = await projectOf(cwd);
      await markRead(services, project, shareIds);
      onChange();
      return {};
    },

    async "evolution/evaluate"({ proposalId }) {
      const proposal = await proposalOf(proposalId);
      const coordinators = await registry.require(proposal.project);
      const {
        baseline: _baseline,
        change: _change,
        ...candidate
      } = await coordinators.evolution.propose(candidateOf(proposal));
      registry.startRound(coordinators);
      return { candidate };
    },
    "evolution/trial": candidateHandler("trial"),
    "evolution/promote": candidateHandler("promote"),
    "evolution/rollback": candidateHandler("rollback"),
  };
}
