import type { ReactNode } from "react";
import { ErrorBoundary } from "../../page/webview/error-boundary";
import { Problem } from "../../page/webview/problem";
import { t } from "../../page/webview/l10n";
import { DefinitionList } from "./definition-list";
import { DraftView } from "./draft-view";
import { host } from "./host";
import { Problems } from "./problems";
import { attempt, setPage, usePage } from "./store";
import { UsedBy } from "./used-by";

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
      <p>{t("A graph runs each node when its inputs are ready, and can loop back.")}</p>
      <p>{t("A workflow is a tree of steps: in sequence, in parallel, or on a condition.")}</p>
      <p>{t("A router chooses one route for an input.")}</p>
      <p className="muted">
        {t("Pick one from the list, make one with +, or ask the Project Manager to propose one.")}
      </p>
    </div>
  );
}
