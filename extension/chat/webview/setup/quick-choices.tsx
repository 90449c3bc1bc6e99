import type { ReactNode } from "react";
import type { ProviderInfo } from "../../../../shared/features/setup/protocol";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { choiceOf, type Draft } from "./draft";
import type { Connection } from "./use-connection";

interface Props {
  providers: ProviderInfo[];
  connection: Connection;
  /** Fills the form for a provider, so that a failure can be corrected there. */
  select: (name: string) => Draft;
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
  const choices = [...ofEditor, ...signIns];
  if (!choices.length) return null;
  return (
    <>
      <div className="quick-choices">{choices}</div>
      <small className="divider">{t("or")}</small>
    </>
  );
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
