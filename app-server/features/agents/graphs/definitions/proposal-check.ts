import type { Proposal } from "../../../../../shared/protocol/proposal";
import type { Services } from "../../../../core/services";
import { Catalog } from "./catalog";
import { labelOf } from "./references";
import { deletionOf, deletionProblems, draftProblems } from "./save";

/**
 * Checks a proposal against the current definitions. A proposal that both saves a definition and deletes one is a
 * rename.
 */
export async function problemsOfProposal(
  services: Services,
  { definition, deletes, project, changes }: Proposal,
): Promise<string[]> {
  const catalog = await Catalog.load(services, project);
  if (!definition) return deletes ? deletionProblems(catalog, deletes) : [];
  const problems = draftProblems(catalog, { definition, previousName: deletes?.name }).map(({ message }) => message);
  if (!deletes) return problems;
  for (const referrer of new Set(catalog.referencesTo(deletes).map((reference) => catalog.require(reference)))) {
    const file = referrer.path && (await deletionOf(services, referrer.path)).path;
    if (file && !changes.some(({ path }) => path === file))
      problems.push(`The ${labelOf(referrer)} has started to use the ${labelOf(deletes)} since this was proposed.`);
  }
  return problems;
}
