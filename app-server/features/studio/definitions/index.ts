import { definitionMethods } from "../../../../shared/protocol/definition";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Drafts } from "./methods";

export function definitions(services: Services): {
  drafts: Drafts;
  handlers: Pick<Handlers, keyof typeof definitionMethods>;
} {
  const drafts: Drafts = new Map();
  // What a proposal refers to may have changed since, though its own file has not.
  services.proposalChecks.set("definition", async ({ definition, deletes, project }) => {
    const [{ Catalog }, { deletionProblems, draftProblems }] = [await import("./catalog"), await import("./save")];
    if (deletes) return deletionProblems(await Catalog.load(services, project), deletes);
    return definition
      ? draftProblems(await Catalog.load(services, project), { definition }).map(({ message }) => message)
      : [];
  });
  return {
    drafts,
    handlers: lazyHandlers(definitionMethods, async () => (await import("./methods")).handlers(services, drafts)),
  };
}
