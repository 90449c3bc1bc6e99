import { useEffect, useRef, useState, type ReactNode } from "react";
import { t } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import { setChat, useChat } from "../store";
import { Logo } from "../welcome";
import { choiceOf, draftFor, type Draft } from "./draft";
import { Progress } from "./progress";
import { ProviderFields } from "./provider-fields";
import { ProviderSelect, useProviders } from "./provider-select";
import { QuickChoices } from "./quick-choices";
import { useConnection } from "./use-connection";

export function SetupForm(): ReactNode {
  const providers = useProviders();
  const inUse = useChat(({ view, models }) => view?.state.model ?? models?.model ?? "");
  const canLeave = useChat(({ view, models }) => Boolean(view?.state ?? models?.ready));
  const hasFailedForWorkspace = useChat(({ isSettingUp }) => isSettingUp === "workspace");
  const [draft, setDraft] = useState(() => {
    const current = providers.find(({ name }) => inUse.toLowerCase().startsWith(`${name.toLowerCase()}/`));
    return draftFor(current ?? providers[0], inUse);
  });
  const connection = useConnection();
  const { work, problem, saved } = connection;
  const provider = providers.find(({ name }) => name === draft.provider);
  const change = (changes: Partial<Draft>): void => setDraft((before) => ({ ...before, ...changes }));
  const buttons = useRef<HTMLDivElement>(null);

  // In a short view, the progress and any problem would be out of sight, just above the buttons.
  useEffect(() => {
    if (work ?? problem) buttons.current?.scrollIntoView({ block: "nearest" });
  }, [work, problem]);

  function select(name: string, model?: string): Draft {
    const chosen = draftFor(
      providers.find((candidate) => candidate.name === name),
      model ? `${name}/${model}` : inUse,
    );
    connection.reset();
    setDraft(chosen);
    return chosen;
  }

  if (saved) {
    return (
      <div className="page setup">
        <Logo />
        <h1>{t("Saved, with a warning")}</h1>
        {saved.warnings.map((warning) => (
          <Problem key={warning} severity="warning" message={warning} />
        ))}
        <div className="buttons">
          <button className="primary" autoFocus onClick={() => setChat({ isSettingUp: false })}>
            {t("Use it anyway")}
          </button>
          <button onClick={() => select(saved.name)}>{t("Pick another model")}</button>
        </div>
      </div>
    );
  }

  return (
    <form
      className="page setup"
      onSubmit={(event) => {
        event.preventDefault();
        if (!work) connection.connect(choiceOf(draft, provider));
      }}
    >
      <Logo />
      <h1>{t("Set up a model")}</h1>
      <QuickChoices providers={providers} connection={connection} select={select} />
      <ProviderSelect providers={providers} value={draft.provider} onSelect={select} />
      <ProviderFields
        key={draft.provider}
        provider={provider}
        draft={draft}
        needsWorkspace={(hasFailedForWorkspace && inUse.startsWith(`${draft.provider}/`)) || connection.needsWorkspace}
        onChange={change}
      />
      {problem && <Problem message={problem} />}
      {work && <Progress key={work.askId} work={work} />}
      <div className="buttons" ref={buttons}>
        <button className="primary" disabled={Boolean(work)}>
          {t("Test and save")}
        </button>
        {(work ?? canLeave) && (
          <button type="button" onClick={work ? connection.reset : () => setChat({ isSettingUp: false })}>
            {t("Cancel")}
          </button>
        )}
      </div>
      <small>{t("The test has the model call one tool. The key is kept in the editor's secret storage.")}</small>
    </form>
  );
}
