import { useId, useState, type ReactNode } from "react";
import type { Answer } from "../../../../shared/client/run-turn";
import type { Approval } from "../../../../shared/protocol/approval";
import { describeRule, revealHidden } from "../../../../shared/state/wording";
import { Icon, isComposing, LineCounts } from "../controls";
import { host } from "../host";
import { attempt } from "../store";
import { DiffLines } from "./diff-lines";

const ICONS: Record<Approval["access"], string> = { execute: "terminal", write: "edit", read: "file" };

export function ApprovalCard({ approval }: { approval: Approval }): ReactNode {
  const { approvalId, access, subject, reason, diff, alwaysRules } = approval;
  const [note, setNote] = useState("");
  const [isAnswered, setAnswered] = useState(false);
  const id = useId();

  function answer(reply: Answer): void {
    setAnswered(true);
    attempt(host.request("approval/resolve", { approvalId, ...reply }).finally(() => setAnswered(false)));
  }
  const deny = (): void => answer({ decision: "deny", note: note.trim() || undefined });

  return (
    <fieldset className="card" aria-labelledby={id} disabled={isAnswered}>
      <h2 id={id} className="row">
        <Icon name={ICONS[access]} />
        <span>{questionOf(approval)}</span>
        {diff && <LineCounts {...diff} />}
      </h2>
      {access === "execute" && <pre className="command">{revealHidden(subject)}</pre>}
      {diff && <DiffLines diff={diff} />}
      <small>{reason}</small>
      <div className="buttons">
        <button className="primary" onClick={() => answer({ decision: "allow" })}>
          Allow once
        </button>
        {alwaysRules.length > 0 && (
          <button aria-describedby={`${id}-rules`} onClick={() => answer({ decision: "allow", always: true })}>
            Always allow
          </button>
        )}
        <button onClick={deny}>Deny</button>
      </div>
      {alwaysRules.length > 0 && (
        <small id={`${id}-rules`}>
          “Always” saves <code>{revealHidden(alwaysRules.map(describeRule).join(", "))}</code> for this project.
        </small>
      )}
      <input
        aria-label="Note for the model"
        placeholder="Deny with a note for the model"
        value={note}
        onChange={({ target }) => setNote(target.value)}
        onKeyDown={(event) => event.key === "Enter" && !isComposing(event) && deny()}
      />
    </fieldset>
  );
}

function questionOf({ access, subject, diff }: Approval): string {
  if (access === "execute") return "Run this command?";
  return `${access === "read" ? "Read" : diff?.created ? "Create" : "Edit"} ${revealHidden(subject)}?`;
}
