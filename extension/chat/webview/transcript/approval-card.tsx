import { useId, useState, type ReactNode } from "react";
import type { Answer } from "../../../../shared/client/run-turn";
import type { Approval } from "../../../../shared/protocol/approval";
import { describeMcpTool, describeRule, revealHidden } from "../../../../shared/state/wording";
import { Icon, isComposing, LineCounts } from "../controls";
import { host } from "../host";
import { attempt, useChat } from "../store";
import { DiffLines } from "./diff-lines";
import { Markdown } from "./markdown";
import { QuestionForm } from "./question-form";

const ICONS: Record<Approval["access"], string> = {
  execute: "terminal",
  write: "edit",
  read: "file",
  fetch: "globe",
  call: "plug",
  answer: "question",
};

interface Props {
  approval: Approval;
  answer: (reply: Answer) => void;
}

export function ApprovalCard({ approval }: { approval: Approval }): ReactNode {
  const { approvalId, access, diff, questions, plan, asker } = approval;
  const [isAnswered, setAnswered] = useState(false);
  const id = useId();
  const isOfWorker = useChat(({ view }) => view?.state.kind === "router");

  function answer(reply: Answer): void {
    setAnswered(true);
    attempt(host.request("approval/resolve", { approvalId, ...reply }).finally(() => setAnswered(false)));
  }

  return (
    <fieldset className="card" aria-labelledby={id} disabled={isAnswered}>
      {asker &&
        (isOfWorker ? (
          <small>
            <button className="link" onClick={() => attempt(host.openSession(asker.sessionId))}>
              {revealHidden(asker.name)}
            </button>{" "}
            asks:
          </small>
        ) : (
          <small>The agent {revealHidden(asker.name)} asks:</small>
        ))}
      <h2 id={id} className="row">
        <Icon name={plan ? "checklist" : ICONS[access]} />
        <span>{headingOf(approval)}</span>
        {diff && <LineCounts {...diff} />}
      </h2>
      {questions ? (
        <QuestionForm questions={questions} answer={answer} />
      ) : (
        <Decision approval={approval} answer={answer} />
      )}
    </fieldset>
  );
}

function Decision({ approval, answer }: Props): ReactNode {
  const { access, subject, reason, diff, plan, alwaysRules } = approval;
  const [note, setNote] = useState("");
  const id = useId();
  const deny = (): void => answer({ decision: "deny", note: note.trim() || undefined });
  const exact = access === "execute" || access === "fetch" ? subject : approval.arguments;

  return (
    <>
      {exact && <pre className="command">{revealHidden(exact)}</pre>}
      {diff && <DiffLines diff={diff} />}
      {plan ? <Markdown text={plan} /> : <small>{reason}</small>}
      <div className="buttons">
        <button className="primary" onClick={() => answer({ decision: "allow" })}>
          {plan ? "Accept" : "Allow once"}
        </button>
        {plan && (
          <button onClick={() => answer({ decision: "allow", permissionMode: "acceptEdits" })}>
            Accept with its edits
          </button>
        )}
        {alwaysRules.length > 0 && (
          <button aria-describedby={id} onClick={() => answer({ decision: "allow", always: true })}>
            Always allow
          </button>
        )}
        <button onClick={deny}>{plan ? "Keep planning" : "Deny"}</button>
      </div>
      {alwaysRules.length > 0 && (
        <small id={id}>
          “Always” saves <code>{revealHidden(alwaysRules.map(describeRule).join(", "))}</code> for this project.
        </small>
      )}
      <input
        aria-label="Note for the model"
        placeholder={plan ? "Say what to change" : "Deny with a note for the model"}
        value={note}
        onChange={({ target }) => setNote(target.value)}
        onKeyDown={(event) => event.key === "Enter" && !isComposing(event) && deny()}
      />
    </>
  );
}

function headingOf({ access, subject, diff, questions, asker }: Approval): string {
  const name = revealHidden(subject);
  const headings: Record<Approval["access"], string> = {
    execute: "Run this command?",
    fetch: "Fetch this page?",
    read: `Read ${name}?`,
    write: `${diff?.created ? "Create" : "Edit"} ${name}?`,
    call: `Use ${describeMcpTool(name)}?`,
    answer: questions ? (asker ? "A question" : "Tiller has a question") : name,
  };
  return headings[access];
}
