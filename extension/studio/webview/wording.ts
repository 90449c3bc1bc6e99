import type { Condition, DefinitionKind, Reference, TargetRef } from "../../../shared/protocol/definition";

export const KINDS: Record<DefinitionKind, { plural: string; icon: string }> = {
  graph: { plural: "Graphs", icon: "type-hierarchy" },
  workflow: { plural: "Workflows", icon: "list-tree" },
  router: { plural: "Routers", icon: "git-branch" },
  agent: { plural: "Agents", icon: "hubot" },
};

export const SCOPES = { project: "project", user: "user", builtIn: "built-in" };

export const TESTS: Record<Condition["test"], string> = {
  contains: "contains",
  lacks: "lacks",
  lastLineIs: "last line is",
  lastLineIsNot: "last line is not",
};

export function describeTarget({ config, name }: TargetRef): string {
  return config ? `${config}/${name}` : name;
}

export function iconOfTarget({ kind }: TargetRef): string {
  return kind === "model" ? "sparkle" : KINDS[kind].icon;
}

export function describeReference({ kind, name, nodeId, field }: Reference): string {
  return `${kind} ${name} › ${nodeId ?? field}`;
}
