import type { ReactNode } from "react";
import { Icon } from "../../page/webview/controls";
import { ErrorBoundary } from "../../page/webview/error-boundary";
import { Problem } from "../../page/webview/problem";
import { t } from "../../page/webview/l10n";
import { openNew } from "./actions";
import { DefinitionList } from "./definition-list";
import { DraftView } from "./draft-view";
import { host } from "./host";
import { Problems } from "./problems";
import { attempt, setPage, usePage } from "./store";
import { UsedBy } from "./used-by";
import { KINDS } from "./wording";

const INTRODUCED = ["agent", "graph", "workflow", "router"] as const;

export function App(): ReactNode {
  const error = usePage((page) => page.error);
  const openCount = usePage((page) => page.openCount);
  return (
    <>
      <DefinitionList />
      <main>
        {error && <Problem message={error} onDismiss={() => setPage({ error: null })} />}
        <ErrorBoundary key={openCount}>
          <Opened />
        </ErrorBoundary>
      </main>
    </>
  );
}

function Opened(): ReactNode {
  const draft = usePage((page) => page.draft);
  const broken = usePage((page) => page.broken);
  const config = usePage((page) => page.config);
  if (draft) return <DraftView draft={draft} />;
  if (config)
    return (
      <div className="form">
        <h1>{config}</h1>
        <p className="muted">{t("A model configuration from the settings.")}</p>
        <UsedBy kind="model" name={config} isOpen />
      </div>
    );
  if (broken) {
    const { name, path, problems } = broken;
    return (
      <div className="form">
        <h1>{name}</h1>
        <p className="muted">
          {t("This file is invalid or cannot be read. Tiller leaves it unchanged until you fix it.")}
        </p>
        <Problems problems={problems} />
        <div className="buttons">
          {path && <button onClick={() => attempt(host.openFile(path))}>{t("Open file")}</button>}
        </div>
      </div>
    );
  }
  return (
    <div className="form introduction">
      <h1>{t("Put agents to work together")}</h1>
      {INTRODUCED.map((kind) => (
        <div key={kind} className="kind">
          <Icon name={KINDS[kind].icon} />
          <p className="grows">{KINDS[kind].purpose}</p>
          <button onClick={() => attempt(openNew(kind))}>{t("Create {0}", KINDS[kind].name)}</button>
        </div>
      ))}
      <p className="muted">{t("Or pick one from the list, or ask the Project Manager to propose one.")}</p>
    </div>
  );
}
