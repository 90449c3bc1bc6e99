import { definitionMethods } from "../../../../../shared/features/graphs/definitions";
import { lazyHandlers, type Handlers } from "../../../../core/server";
import type { Services } from "../../../../core/services";
import type { Drafts } from "./methods";

export function definitions(services: Services): {
  drafts: Drafts;
  handlers: Pick<Handlers, keyof typeof definitionMethods>;
} {
  const drafts: Drafts = new Map();
  // What a proposal refers to may have changed since, though its own file has not.
  services.proposalChecks.set("definition", async (proposal) =>
    (await import("./proposal-check")).problemsOfProposal(services, proposal),
  );
  return {
    drafts,
    handlers: lazyHandlers(definitionMethods, async () => (await import("./methods")).handlers(services, drafts)),
  };
}
