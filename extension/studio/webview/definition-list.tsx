import type { ReactNode } from "react";
import type { DefinitionEntry, DefinitionKind } from "../../../shared/features/graphs/definitions";
import { Icon, IconButton } from "../../page/webview/controls";
import { t, translateMessage } from "../../page/webview/l10n";
import { load, openConfig, openedEntry, openEntry, openNew } from "./actions";
import { host } from "./host";
import { attempt, usePage } from "./store";
import { KINDS, SCOPES } from "./wording";

export function DefinitionList(): ReactNode {
  const list = usePage((page) => page.list);
  const config = usePage((page) => page.config);
  const opened = usePage(openedEntry);
  const isLoading = usePage((page) => page.isLoading);
  return (
    <nav aria-label={t("Definitions")}>
      <div className="entries">
        {!list && !isLoading && (
          <div className="stack">
            <p className="muted">{t("The list could not be loaded.")}</p>
            <button onClick={() => attempt(load())}>{t("Try again")}</button>
          </div>
        )}
        {!list && isLoading && (
          <p className="activity">
            <Icon name="loading" /> {t("Loading…")}
          </p>
        )}
        {list &&
          (Object.keys(KINDS) as DefinitionKind[]).map((kind) => (
            <section key={kind}>
              <div className="row">
                <h2>{KINDS[kind].plural}</h2>
                <IconButton icon="add" label={t("New {0}", KINDS[kind].name)} onClick={() => attempt(openNew(kind))} />
              </div>
              {!list.items.some((entry) => entry.kind === kind) && (
                <small className="none">{KINDS[kind].purpose}</small>
              )}
              {list.items
                .filter((entry) => entry.kind === kind)
                .map((entry) => (
                  <Entry key={`${entry.scope}/${entry.name}`} entry={entry} isOpen={entry === opened} />
                ))}
            </section>
          ))}
        <section hidden={!list?.configs.length}>
          <h2>{t("Model configurations")}</h2>
          {list?.configs.map((name) => (
            <button
              key={name}
              className="entry"
              aria-current={name === config}
              onClick={() => attempt(openConfig(name))}
            >
              <Icon name="sparkle" />
              <span className="clipped">{name}</span>
            </button>
          ))}
        </section>
      </div>
      <button onClick={() => attempt(host.openAssistant("project"))}>
        <Icon name="comment-discussion" /> {t("Project Manager")}
      </button>
      <button onClick={() => attempt(host.openAssistant("global"))}>
        <Icon name="globe" /> {t("Global Assistant")}
      </button>
    </nav>
  );
}

function Entry({ entry, isOpen }: { entry: DefinitionEntry; isOpen: boolean }): ReactNode {
  const faults = [...entry.problems, ...entry.warnings].map(({ message }) => translateMessage(message));
  return (
    <button
      className="entry"
      title={[entry.name, ...faults].join("\n")}
      aria-current={isOpen}
      onClick={() => attempt(openEntry(entry))}
    >
      <Icon name={faults.length ? "warning" : KINDS[entry.kind].icon} />
      <span className="clipped">{entry.name}</span> <small>{SCOPES[entry.scope]}</small>
      {faults.length > 0 && <span className="visually-hidden">, {t("has problems")}</span>}
    </button>
  );
}
