// Finds and renames the references from one definition to another.

import type { Definition, TargetRef, WorkflowStep } from "../../../../../shared/features/graphs/definitions";

export interface Use {
  target: TargetRef;
  nodeId?: string;
  field: string;
}

type Named = Pick<TargetRef, "kind" | "name">;

export function keyOf({ kind, name }: Named): string {
  return `${kind} ${name.normalize().toLowerCase()}`;
}

export function labelOf({ kind, name }: Named): string {
  return `${kind} ${name}`;
}

/** A model's name as the settings write it, such as `provider/model`. */
export function modelRefOf({ config, name }: TargetRef): string {
  return config ? `${config}/${name}` : name;
}

export function modelTarget(ref: string): TargetRef {
  const [, config, name = ref] = /^([^/]+)\/(.+)/.exec(ref) ?? [];
  return { kind: "model", ...(config && { config }), name };
}

/** A definition's nodes, routes or steps, at any depth. */
export function nodesOf(definition: Definition): WorkflowStep[] {
  const within = (steps: WorkflowStep[] = []): WorkflowStep[] =>
    steps.flatMap((step) => [step, ...within(step.nodes), ...within(step.otherwise)]);
  return definition.kind === "agent" ? [] : within(definition.nodes);
}

export function usesOf(definition: Definition): Use[] {
  if (definition.kind === "agent")
    return [
      ...(definition.model ? [{ target: modelTarget(definition.model), field: "model" }] : []),
      ...(definition.allowedAgents ?? []).map((name): Use => ({
        target: { kind: "agent", name },
        field: "allowedAgents",
      })),
    ];
  return [
    ...(definition.kind === "router" && definition.chooser ? [{ target: definition.chooser, field: "chooser" }] : []),
    ...nodesOf(definition).flatMap(({ id, targetRef }) =>
      targetRef ? { target: targetRef, nodeId: id, field: "targetRef" } : [],
    ),
  ];
}

/** If the kind of `wanted` is `model`, its name is that of a provider. */
export function isUseOf({ target }: Use, wanted: Named): boolean {
  return keyOf(target.kind === "model" ? { kind: "model", name: target.config ?? "" } : target) === keyOf(wanted);
}

export function withRenamed(definition: Definition, from: Named, to: string): Definition {
  const copy = structuredClone(definition);
  for (const use of usesOf(copy)) if (isUseOf(use, from)) use.target.name = to;
  if (copy.kind === "agent")
    copy.allowedAgents &&= copy.allowedAgents.map((name) =>
      keyOf({ kind: "agent", name }) === keyOf(from) ? to : name,
    );
  return copy;
}
