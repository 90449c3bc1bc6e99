import type { initiativeMethods, InitiativeStatus } from "../../../../shared/features/initiative/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { Proposal } from "../../../../shared/protocol/proposal";
import type { Handlers, Peer } from "../../../core/server";
import { withoutUndefined } from "../../../core/sessions/create";
import { projectAt } from "../../../core/sessions/renamed-folders";
import { requireFolder } from "../../../platform/environment/paths";
import { candidateOf } from "./candidates";
import type { Hosting } from "./hosting";
import { noticeOfOpening } from "./noticing";
import { configuredProjects, optionsOf } from "./options";
import { saveRecord } from "./records";
import { markRead } from "./shares";
import { statusOf } from "./status";

/** A process that `isLasting` takes a project on by itself. Any other does so only to carry out a request. */
export function handlers(
  hosting: Hosting,
  watch: (peer: Peer) => void,
  isLasting: boolean,
): Pick<Handlers, keyof typeof initiativeMethods> {
  const { services, onChange } = hosting.parts;
  const { store, settings, environment } = services;
  const projectOf = async (cwd: string): Promise<string> =>
    (await projectAt(services, await requireFolder(environment, cwd))) ?? cwd;
  const status = (project: string): Promise<InitiativeStatus> => statusOf(services, project, hosting.own(project));

  async function proposalOf(id: string): Promise<Proposal> {
    const [found] = await store.proposals.find({ id });
    if (found) return found.proposal;
    throw new TillerError("notFound", `There is no proposal "${id}". List them with proposal/list.`);
  }

  const acting =
    (act: "trial" | "promote" | "rollback") =>
    async ({ proposalId }: Params<"evolution/trial">): Promise<Result<"evolution/trial">> => {
      const host = await hosting.require((await proposalOf(proposalId)).project, { evenIfOff: act !== "trial" });
      return { candidate: await host.evolution[act](proposalId) };
    };

  return {
    async "initiative/get"({ cwd, watch: isWatched }, peer) {
      const project = await projectOf(cwd);
      if (isWatched) watch(peer);
      if (isLasting && (await optionsOf(services, project)).enabled) await hosting.claim(project);
      return status(project);
    },

    async "initiative/configure"({ cwd, ...changes }) {
      const project = await projectOf(cwd);
      const { key = project, options } = (await configuredProjects(services)).get(project) ?? {};
      const isTurnedOn = changes.enabled && !options?.enabled;
      // What happened while it was off is not looked at.
      if (isTurnedOn) await saveRecord(store, project, "readAt", Date.now());
      await settings.edit(() =>
        Object.entries(withoutUndefined(changes)).map(([name, value]) => ({ path: ["initiative", key, name], value })),
      );
      const host = isTurnedOn || hosting.own(project) ? await hosting.claim(project) : undefined;
      if (isTurnedOn) await host?.take(await noticeOfOpening(services, project));
      onChange();
      return status(project);
    },

    async "initiative/presence"({ cwd, opened, typing }) {
      const project = await projectOf(cwd);
      const { enabled } = await optionsOf(services, project);
      const host = enabled ? await hosting.claim(project) : undefined;
      if (typing) host?.noteTyping();
      if (opened) await host?.take(await noticeOfOpening(services, project));
      return { enabled };
    },

    async "initiative/tick"({ cwd }) {
      const project = await projectOf(cwd);
      await (await hosting.require(project)).round(true);
      return status(project);
    },

    async "initiative/review"({ cwd, actionId, outcome }) {
      await (
        await hosting.require(await projectOf(cwd), { evenIfOff: true })
      ).initiative.resolveAction(actionId, outcome);
      return {};
    },

    async "initiative/read"({ cwd, shareIds }) {
      const project = await projectOf(cwd);
      await markRead(services, project, shareIds);
      onChange();
      return {};
    },

    async "evolution/evaluate"({ proposalId }) {
      const proposal = await proposalOf(proposalId);
      const host = await hosting.require(proposal.project);
      const {
        baseline: _baseline,
        change: _change,
        ...candidate
      } = await host.evolution.propose(candidateOf(proposal));
      hosting.startRound(host);
      return { candidate };
    },
    "evolution/trial": acting("trial"),
    "evolution/promote": acting("promote"),
    "evolution/rollback": acting("rollback"),
  };
}
