import { useEffect, useState, type ReactNode } from "react";
import type { FoundServer } from "../../../../shared/features/catalogue/protocol";
import type { ProviderInfo } from "../../../../shared/features/setup/protocol";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { choiceOf, type Draft } from "./draft";
import type { Connection } from "./use-connection";

interface Props {
  providers: ProviderInfo[];
  connection: Connection;
  /** Fills the form for a provider, so that a failure can be corrected there. */
  select: (name: string, model?: string) => Draft;
}

/** The ways to a model that take one click, above the form's fields. */
export function QuickChoices({ providers, connection, select }: Props): ReactNode {
  const ofEditor = providers
    .filter(({ api }) => api === "editor")
    .map((provider) => (
      <QuickChoice
        key={provider.name}
        icon="copilot"
        label={t("Use the editor's models")}
        detail={t("No key needed. It starts with {0}.", provider.models[0] ?? "")}
        onChoose={() => connection.connect(choiceOf(select(provider.name), provider))}
      />
    ));
  const local = useFoundServers().map(({ name, title, baseUrl, models: [model] }) => (
    <QuickChoice
      key={name}
      icon="vm-running"
      label={t("Use {0}", title)}
      detail={model ? t("Running, with {0}", model.id) : t("Running, but has no model that can call tools")}
      onChoose={() => {
        const draft = select(name, model?.id);
        const provider = providers.find((candidate) => candidate.name === name);
        if (model) connection.connect({ ...choiceOf(draft, provider), baseUrl });
      }}
    />
  ));
  const signIns = providers
    .filter(({ hasSignIn }) => hasSignIn)
    .map((provider) => (
      <QuickChoice
        key={provider.name}
        icon="sign-in"
        label={t("Sign in with {0}", provider.title)}
        detail={t("Many models with one account")}
        onChoose={() => connection.signIn(choiceOf(select(provider.name), provider))}
      />
    ));
  const choices = [...ofEditor, ...signIns, ...local];
  if (!choices.length) return null;
  return (
    <>
      <div className="quick-choices">{choices}</div>
      <small className="divider">{t("or")}</small>
    </>
  );
}

function useFoundServers(): FoundServer[] {
  const [found, setFound] = useState<FoundServer[]>([]);
  useEffect(() => {
    // A team server refuses this, and the form works without it.
    host.request("provider/discover", {}).then(
      ({ items }) => setFound(items),
      () => undefined,
    );
  }, []);
  return found;
}

interface QuickChoiceProps {
  icon: string;
  label: string;
  detail: string;
  onChoose: () => void;
}

function QuickChoice({ icon, label, detail, onChoose }: QuickChoiceProps): ReactNode {
  return (
    <button type="button" onClick={onChoose}>
      <Icon name={icon} />
      <span>
        {label}
        <small>{detail}</small>
      </span>
    </button>
  );
}
