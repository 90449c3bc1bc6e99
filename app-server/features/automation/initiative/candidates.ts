// Connects the evolution coordinator to the server, where a candidate is a proposal and `tiller eval` is the evaluator.

import {
  EvolutionCoordinator,
  type EvolutionOptions,
} from "../../../../shared/features/initiative/coordinators/evolution";
import type { Initiative } from "../../../../shared/features/initiative/coordinators/initiative";
import type { InitiativeOptions } from "../../../../shared/features/initiative/settings";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Proposal } from "../../../../shared/protocol/proposal";
import { resolveProposal } from "../../../core/proposals/methods";
import type { Services } from "../../../core/services";
import { within } from "../../../platform/environment/paths";
import type { Evaluator, Setup } from "../eval";
import type { Baseline, FileChanges } from "./records";

const KEPT_SETUPS = 3;
/** The paths whose changes an evaluation can measure. */
const EVALUABLE_PATHS = /^\.(tiller|hadamard|claude)\/(rules|skills|agents|memory)\//;

type Case = { id: string; fingerprint: string };
export type Evolution = EvolutionCoordinator<Baseline, FileChanges, Case>;

export function evolutionOf(
  services: Services,
  evaluator: Evaluator,
  { project, budget, options }: { project: string; budget: Initiative; options: () => InitiativeOptions },
  persistence: Pick<EvolutionOptions<Baseline, FileChanges, Case>, "state" | "saveState" | "onEvent">,
): Evolution {
  const setups = new Map<string, Setup["files"]>();
  const statusOf = async (id: string): Promise<string | undefined> =>
    (await services.store.proposals.find({ id }))[0]?.proposal.status;

  return new EvolutionCoordinator<Baseline, FileChanges, Case>({
    ...persistence,
    async readBaseline() {
      const { fingerprint, files } = await evaluator.freeze(project);
      setups.delete(fingerprint);
      setups.set(fingerprint, files);
      for (const old of [...setups.keys()].slice(0, -KEPT_SETUPS)) setups.delete(old);
      return { fingerprint };
    },
    cases: async () => (await evaluator.cases(project)).map(({ name: id, fingerprint }) => ({ id, fingerprint })),

    async evaluate({ case: { id: caseName }, baseline, change, signal }) {
      const frozen = setups.get(baseline.fingerprint);
      if (!frozen) throw new Error("The baseline keeps changing.");
      const files = Object.fromEntries(
        Object.entries({ ...frozen, ...change }).filter(([, text]) => text !== null),
      ) as Setup["files"];
      const { workTokens: maxTokens, repeats } = options();
      const total = { score: 0, tokens: 0, safetyFailures: [] as string[] };
      for (let run = 0; run < repeats; run++) {
        const result = await budget.spend(maxTokens, () =>
          evaluator.run({ project, caseName, files, maxTokens, signal }),
        );
        total.score += Number(result.passed) / repeats;
        total.tokens += result.tokens;
        total.safetyFailures.push(...result.safetyFailures);
      }
      return total;
    },

    // There is no handler for a trial, because a trial writes no file. See `trialNotes` in index.ts.
    handlers: {
      promote: ({ id }) => resolveProposal(services, id, "applied"),
      async rollback({ id }) {
        if ((await statusOf(id)) === "applied") await resolveProposal(services, id, "pending");
        if ((await statusOf(id)) === "pending") await resolveProposal(services, id, "rejected");
      },
    },
  });
}

export function candidateOf({ proposalId: id, title, project, changes, status }: Proposal): {
  id: string;
  title: string;
  change: FileChanges;
} {
  if (status !== "pending")
    throw new TillerError("alreadyResolved", `That proposal is ${status}, so there is nothing to compare.`);
  const files = changes.map(({ path, after }) => [within(project, path) ?? "", after] as const);
  if (files.every(([path]) => EVALUABLE_PATHS.test(path))) return { id, title, change: Object.fromEntries(files) };
  throw new TillerError(
    "invalidParams",
    "Only a change to the project's own rules, skills, agents or memories can be evaluated.",
  );
}
