import type { ReactNode } from "react";
import type { SavedAgent, TargetRef } from "../../../../shared/features/graphs/definitions";
import { EFFORTS, MODE_CHOICES } from "../../../page/webview/choices";
import { t } from "../../../page/webview/l10n";
import { edit } from "../history";
import { describeTarget } from "../wording";
import { ExecutorPicker } from "./executor-picker";
import { ChoiceField, ListField, NumberField, TextField } from "./fields";

type Choices<Key extends keyof SavedAgent> = Record<NonNullable<SavedAgent[Key]> & string, string>;

const PROMPT_MODES: Choices<"promptMode"> = { extend: t("Add to Tiller's own"), replace: t("Replace Tiller's own") };
const ACCESS: Choices<"workspaceAccess"> = {
  none: t("None"),
  "read-only": t("Read only"),
  workspace: t("The workspace"),
  full: t("Full"),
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
        label={t("Description")}
        hint={t("When to delegate to it")}
        rows={2}
        value={agent.description}
        onChange={(description = "") => edit({ ...agent, description })}
      />
      <TextField
        label={t("Instructions")}
        rows={8}
        value={agent.instructions}
        onChange={(instructions = "") => edit({ ...agent, instructions })}
      />
      <div className="columns">
        <ExecutorPicker
          label={t("Model")}
          name="model"
          only="model"
          hint={t("The session's")}
          value={agent.model ? asTarget(agent.model) : undefined}
          onChange={(target) => edit({ ...agent, model: target && describeTarget(target) })}
        />
        <ChoiceField label={t("Effort")} hint={t("The session's")} choices={EFFORTS} {...bind("effort")} />
        <ChoiceField
          label={t("Permission mode")}
          hint={t("The session's")}
          choices={MODE_CHOICES}
          {...bind("permissionMode")}
        />
        <ChoiceField label={t("Prompt mode")} hint={t("Default")} choices={PROMPT_MODES} {...bind("promptMode")} />
        <ChoiceField label={t("Workspace access")} hint={t("Default")} choices={ACCESS} {...bind("workspaceAccess")} />
        <NumberField label={t("Maximum replies per turn")} hint={t("Default")} {...bind("maxIterations")} />
        <NumberField label={t("Timeout in seconds")} hint={t("Default")} {...bind("timeoutSeconds")} />
      </div>
      <ListField label={t("Tools, separated by commas")} hint={t("All")} {...bind("tools")} />
      <ListField label={t("Agents it may delegate to")} hint={t("All")} {...bind("allowedAgents")} />
    </>
  );
}
