import { useId, type ReactNode } from "react";
import type { Proposal } from "../../../../shared/protocol/proposal";
import { revealHidden, shortPath } from "../../../../shared/state/wording";
import { Icon } from "../../../page/webview/controls";
import { t, translateMessage } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, useChat } from "../store";

const HEADINGS: Record<Proposal["kind"], string> = {
  memory: t("Proposed memory"),
  definition: t("Proposed definition"),
  lesson: t("Proposed lesson"),
};

function verbFor(before: string | null, after: string | null): string {
  if (after === null) return t("Deletes");
  return before === null ? t("Creates") : t("Replaces");
}

export function ProposalCard({ proposal }: { proposal: Proposal }): ReactNode {
  const { proposalId, kind, title, explanation, project, changes, differences, problems, status } = proposal;
  const id = useId();
  const cwd = useChat(({ view }) => view?.state.cwd ?? "");
  const decide = (verb: "apply" | "reject" | "undo") => (): void =>
    attempt(host.request(`proposal/${verb}`, { proposalId }));

  if (status !== "pending")
    return (
      <p className="notice">
        {status === "applied" ? t("Applied “{0}”", title) : t("Rejected “{0}”", title)}{" "}
        <button className="link" onClick={decide("undo")}>
          {t("Undo")}
        </button>
      </p>
    );
  return (
    <fieldset className="card proposal" aria-labelledby={id}>
      <h2 id={id} className="row">
        <Icon name="bookmark" />
        <span className="clipped">{differences ? title : HEADINGS[kind]}</span>
      </h2>
      {explanation && <p>{explanation}</p>}
      {differences && (
        <div>
          <pre className="command">{revealHidden(differences.join("\n"))}</pre>
          <small>{t("For {0}", project ?? "")}</small>
        </div>
      )}
      {changes.map(({ path, before, after }) => (
        <div key={path}>
          {after !== null && !differences && <pre className="command">{revealHidden(after.trim())}</pre>}
          <small>
            {verbFor(before, after)} {cwd ? shortPath(cwd, path) : path}
          </small>
        </div>
      ))}
      {problems.map((problem) => (
        <small key={problem} className="refused">
          {translateMessage(problem)}
        </small>
      ))}
      <div className="buttons">
        <button className="primary" disabled={problems.length > 0} onClick={decide("apply")}>
          {t("Apply")}
        </button>
        <button onClick={() => attempt(host.previewProposal(proposal))}>{t("Preview")}</button>
        <button onClick={decide("reject")}>{t("Reject")}</button>
      </div>
    </fieldset>
  );
}
