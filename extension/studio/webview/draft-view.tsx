import { useEffect, type ReactNode } from "react";
import type { Definition } from "../../../shared/features/graphs/definitions";
import type { Proposal } from "../../../shared/protocol/proposal";
import { revealHidden } from "../../../shared/state/wording";
import { Icon, IconButton } from "../../page/webview/controls";
import { t } from "../../page/webview/l10n";
import type { Draft } from "../messages";
import { decide, remove, revert, save } from "./actions";
import { GraphEditor } from "./canvas/graph-editor";
import { AgentForm } from "./forms/agent-form";
import { RouterForm } from "./forms/router-form";
import { WorkflowForm } from "./forms/workflow-form";
import { edit, redo, undo } from "./history";
import { host } from "./host";
import { Problems } from "./problems";
import { RunBar } from "./run-bar";
import { attempt, canSave, isUnsaved, setPage, usePage } from "./store";
import { UsedBy } from "./used-by";
import { KINDS } from "./wording";

export function DraftView({ draft }: { draft: Draft }): ReactNode {
  const { definition } = draft;
  const proposal = usePage((page) => page.proposal);
  const problems = usePage((page) => page.problems);
  const warnings = usePage((page) => page.warnings);
  const focusTarget = usePage((page) => page.focusTarget);
  useEffect(() => {
    if (!focusTarget) return;
    const node = focusTarget.nodeId === undefined ? "" : `[data-node="${CSS.escape(focusTarget.nodeId)}"] `;
    const field = focusTarget.field === undefined ? "input" : `[name="${CSS.escape(focusTarget.field)}"]`;
    document.querySelector<HTMLElement>(node + field)?.focus();
  }, [focusTarget]);
  return (
    <>
      {proposal ? <ProposalHeader proposal={proposal} /> : <Header draft={draft} />}
      {definition.kind === "graph" ? (
        <GraphEditor graph={definition} />
      ) : (
        <div className="scrolling" tabIndex={proposal ? 0 : undefined}>
          <fieldset className="form" disabled={proposal !== null}>
            <Form definition={definition} />
          </fieldset>
        </div>
      )}
      <Problems problems={proposal?.problems.map((message) => ({ message })) ?? [...problems, ...warnings]} />
      {!proposal && <RunBar draft={draft} />}
    </>
  );
}

function Form({ definition }: { definition: Exclude<Definition, { kind: "graph" }> }): ReactNode {
  if (definition.kind === "agent") return <AgentForm agent={definition} />;
  return definition.kind === "router" ? <RouterForm router={definition} /> : <WorkflowForm workflow={definition} />;
}

function Header({ draft }: { draft: Draft }): ReactNode {
  const { definition, base } = draft;
  const { kind, name } = definition;
  const canUndo = usePage((page) => page.past.length > 0);
  const canRedo = usePage((page) => page.future.length > 0);
  const isChanged = isUnsaved(draft);
  const isBuiltIn = base?.scope === "builtIn";
  const path = base?.path;
  const saveStatus = isChanged || !base ? t("Not saved") : t("Saved");
  return (
    <header>
      <div className="row">
        <Icon name={KINDS[kind].icon} />
        <input
          className="name"
          aria-label={t("Name")}
          value={name}
          onChange={({ target }) => edit({ ...definition, name: target.value })}
        />
        <small className="clipped grows" role="status">
          {isBuiltIn ? t("Built-in: rename it to save a copy") : saveStatus}
        </small>
        {(!base || isBuiltIn) && (
          <select
            className="scope"
            aria-label={t("Save for")}
            value={draft.scope ?? "project"}
            onChange={({ target }) => setPage({ draft: { ...draft, scope: target.value as Draft["scope"] } })}
          >
            <option value="project">{t("This project")}</option>
            <option value="user">{t("All projects")}</option>
          </select>
        )}
        <IconButton icon="discard" label={t("Undo")} disabled={!canUndo} onClick={undo} />
        <IconButton icon="redo" label={t("Redo")} disabled={!canRedo} onClick={redo} />
        {path && <IconButton icon="go-to-file" label={t("Open file")} onClick={() => attempt(host.openFile(path))} />}
        {base && !isBuiltIn && (
          <IconButton
            icon="trash"
            label={t("Delete {0}", KINDS[kind].name)}
            onClick={() => attempt(remove(kind, base.name))}
          />
        )}
        {isChanged && <button onClick={() => attempt(revert())}>{t("Revert")}</button>}
        <button className="primary" disabled={!canSave(draft)} onClick={() => attempt(save())}>
          {t("Save")}
        </button>
      </div>
      {base ? (
        <UsedBy kind={kind} name={base.name} />
      ) : (
        <p className="used-by muted">{t("A new {0}", KINDS[kind].name)}</p>
      )}
    </header>
  );
}

function ProposalHeader({ proposal }: { proposal: Proposal }): ReactNode {
  const { title, explanation, project, differences = [], problems } = proposal;
  return (
    <header>
      <div className="row">
        <h1 className="clipped">{title}</h1>
        <small className="grows">{t("Preview: nothing is written")}</small>
        <button onClick={() => attempt(decide("reject", proposal))}>{t("Reject")}</button>
        <button className="primary" disabled={problems.length > 0} onClick={() => attempt(decide("apply", proposal))}>
          {t("Apply")}
        </button>
      </div>
      <p>{explanation}</p>
      <pre className="output" tabIndex={0}>
        {revealHidden(differences.join("\n"))}
      </pre>
      <small>{t("For {0}", project ?? "")}</small>
    </header>
  );
}
