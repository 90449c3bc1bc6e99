import { isDeepStrictEqual } from "node:util";
import type { Definition, DefinitionEntry } from "../../../../../shared/features/graphs/definitions";
import { warningsOfAgent } from "../../delegation";
import type { Catalog } from "./catalog";
import { usesOf } from "./references";

type Warnings = DefinitionEntry["warnings"];

/** An agent's own warnings, or those of the agents that a definition's nodes run. What is a problem is not repeated. */
export async function warningsOf(
  definition: Definition,
  catalog: Catalog,
  problems: DefinitionEntry["problems"],
): Promise<Warnings> {
  const warnings = definition.kind === "agent" ? await ownWarnings(definition, catalog) : ofNodes(definition, catalog);
  return warnings.filter(({ message }) => !problems.some((problem) => problem.message.endsWith(message)));
}

/** A saved agent also has the warnings about its file, such as a mistyped key. */
async function ownWarnings(agent: Definition & { kind: "agent" }, catalog: Catalog): Promise<Warnings> {
  const saved = catalog.find(agent);
  const asSent = (value: unknown): unknown => JSON.parse(JSON.stringify(value));
  const isSaved = saved?.warnings && isDeepStrictEqual(asSent(saved.definition), asSent(agent));
  const messages = (isSaved && saved.warnings) || (await warningsOfAgent(agent, catalog.namesOf("agent")));
  return messages.map((message) => ({ message }));
}

function ofNodes(definition: Definition, catalog: Catalog): Warnings {
  return usesOf(definition).flatMap(({ target, nodeId }) =>
    (catalog.find(target)?.warnings ?? []).map((warning) => ({
      message: `The agent ${target.name}: ${warning}`,
      nodeId,
    })),
  );
}
