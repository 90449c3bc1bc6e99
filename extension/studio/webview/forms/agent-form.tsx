import type { ReactNode } from "react";
import type { SavedAgent, TargetRef } from "../../../../shared/protocol/definition";
import { edit } from "../history";
import { describeTarget } from "../wording";
import { ExecutorPicker } from "./executor-picker";
import { ChoiceField, ListField, NumberField, TextField } from "./fields";

type Choices<Key extends keyof SavedAgent> = Record<NonNullable<SavedAgent[Key]> & string, string>;

const EFFORTS: Choices<"effort"> = {
  default: "The model's default",
  low: "Low",
  medium: "Medium",
  high: "High",
  xhigh: "Extra high",
  max: "Max",
};
const MODES: Choices<"permissionMode"> = {
  default: "Ask",
  acceptEdits: "Accept edits",
  plan: "Plan: read only",
  bypassPermissions: "Never ask",
};
const PROMPT_MODES: Choices<"promptMode"> = { extend: "Add to Tiller's own", replace: "Replace Tiller's own" };
const ACCESS: Choices<"workspaceAccess"> = {
  none: "None",
  "read-only": "Read only",
  workspace: "The workspace",
  full: "Full",
};

/** A tier has no configuration, and a model's own name may hold slashes. */
function asTarget(model: string): TargetRef {
  const slash = model.indexOf("/");
  return { kind: "model", name: model.slice(slash + 1), config: slash < 0 ? undefined : model.slice(0, slash) };
}

export function AgentForm({ agent }: { agent: SavedAgent }): ReactNode {
  const bind = <Key extends keyof SavedAgent>(
    name: Key,
  ): { name: Key; value: SavedAgent[Key]; onChange: (value: SavedAgent[Key]) => void } => ({
    name,
    value: agent[name],
    onChange: (value) => edit({ ...agent, [name]: value }),
  });
  return (
    <>
      <TextField
        label="Description"
        hint="When to delegate to it"
        rows={2}
        value={agent.description}
        onChange={(description = "") => edit({ ...agent, description })}
      />
      <TextField
        label="Instructions"
        rows={8}
        value={agent.instructions}
        onChange={(instructions = "") => edit({ ...agent, instructions })}
      />
      <div className="columns">
        <ExecutorPicker
          label="Model"
          name="model"
          only="model"
          hint="The session's"
          value={agent.model ? asTarget(agent.model) : undefined}
          onChange={(target) => edit({ ...agent, model: target && describeTarget(target) })}
        />
        <ChoiceField label="Effort" hint="The session's" choices={EFFORTS} {...bind("effort")} />
        <ChoiceField label="Permission mode" hint="The session's" choices={MODES} {...bind("permissionMode")} />
        <ChoiceField label="Prompt mode" hint="Default" choices={PROMPT_MODES} {...bind("promptMode")} />
        <ChoiceField label="Workspace access" hint="Default" choices={ACCESS} {...bind("workspaceAccess")} />
        <NumberField label="Most replies in a turn" hint="Default" {...bind("maxIterations")} />
        <NumberField label="Timeout in seconds" hint="Default" {...bind("timeoutSeconds")} />
      </div>
      <ListField label="Tools, with commas between" hint="All" {...bind("tools")} />
      <ListField label="Agents it may delegate to" hint="All" {...bind("allowedAgents")} />
    </>
  );
}
