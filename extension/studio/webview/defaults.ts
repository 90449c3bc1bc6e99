// The initial contents and names of new definitions and nodes.

import type { Definition, DefinitionKind, TargetRef } from "../../../shared/features/graphs/definitions";

export const DEFAULT_EXECUTOR: TargetRef = { kind: "agent", name: "general-purpose" };

export function unusedName(stem: string, taken: string[]): string {
  let number = 1;
  while (taken.includes(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}

export function blankDefinition(kind: DefinitionKind, name: string): Definition {
  if (kind === "agent") return { kind, name, description: "", instructions: "" };
  const id = { router: "route-1", graph: "node-1", workflow: "step-1" }[kind];
  return { kind, name, nodes: [{ id, targetRef: DEFAULT_EXECUTOR }] };
}
