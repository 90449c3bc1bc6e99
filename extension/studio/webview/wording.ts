import type { Condition, DefinitionKind, Reference, TargetRef } from "../../../shared/features/graphs/definitions";
import { t } from "../../page/webview/l10n";

export const KINDS: Record<DefinitionKind, { name: string; plural: string; icon: string; purpose: string }> = {
  graph: {
    name: t("graph"),
    plural: t("Graphs"),
    icon: "type-hierarchy",
    purpose: t("A graph runs each node when its inputs are ready, and can loop back."),
  },
  workflow: {
    name: t("workflow"),
    plural: t("Workflows"),
    icon: "list-tree",
    purpose: t("A workflow is a tree of steps: in sequence, in parallel, or on a condition."),
  },
  router: {
    name: t("router"),
    plural: t("Routers"),
    icon: "git-branch",
    purpose: t("A router chooses one route for an input."),
  },
  agent: {
    name: t("agent"),
    plural: t("Agents"),
    icon: "hubot",
    purpose: t("An agent has instructions, tools and a model of its own. A chat hands it work by name."),
  },
};

export const SCOPES = { project: t("project"), user: t("user"), builtIn: t("built-in") };

export const TESTS: Record<Condition["test"], string> = {
  contains: t("contains"),
  lacks: t("lacks"),
  lastLineIs: t("last line is"),
  lastLineIsNot: t("last line is not"),
};

export function describeTarget({ config, name }: TargetRef): string {
  return config ? `${config}/${name}` : name;
}

export function iconOfTarget({ kind }: TargetRef): string {
  return kind === "model" ? "sparkle" : KINDS[kind].icon;
}

export function describeReference({ kind, name, nodeId, field }: Reference): string {
  return `${KINDS[kind].name} ${name} › ${nodeId ?? field}`;
}
