import { useId, useRef, useState, type ReactNode } from "react";
import type { Answer } from "../../../../shared/client/run-turn";
import type { Approval } from "../../../../shared/protocol/approval";
import { describeMcpTool, revealHidden } from "../../../../shared/state/wording";
import { Icon, isComposing, LineCounts } from "../../../page/webview/controls";
import { t, tRich } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, recoverFocus, useChat } from "../store";
import { AlwaysAllow } from "./always-allow";
import { DiffLines } from "./diff-lines";
import { Markdown } from "./markdown";
import { QuestionForm } from "./question-form";
import { useAcceptsInput } from "./use-accepts-input";

const ICONS: Record<Approval["access"], string> = {
  execute: "terminal",
  write: "edit",
  read: "file",
  fetch: "globe",
  network: "globe",
  call: "plug",
  answer: "question",
};

interface Props {
  approval: Approval;
  answer: (reply: Answer) => void;
}

/** `position` is the card's index among the visible cards. */
export function ApprovalCard({ approval, position }: { approval: Approval; position: number }): ReactNode {
  const { approvalId, access, diff, questions, plan, asker } = approval;
  const [isAnswered, setAnswered] = useState(false);
  const id = useId();
  const card = useRef<HTMLFieldSetElement>(null);
  const acceptsInput = useAcceptsInput(card, position);
  const isFromWorker = useChat(({ view }) => view?.state.kind === "router");

  function answer(reply: Answer): void {
    setAnswered(true);
    attempt(
      host
        .request("approval/resolve", { approvalId, ...reply })
        .then(recoverFocus)
        .finally(() => setAnswered(false)),
    );
  }

  return (
    <fieldset ref={card} className="card" aria-labelledby={id} disabled={isAnswered || !acceptsInput}>
      {asker &&
        (isFromWorker ? (
          <small>
            {tRich(
              "{0} asks:",
              <button className="link" onClick={() => attempt(host.openSession(asker.sessionId))}>
                {revealHidden(asker.name)}
              </button>,
            )}
          </small>
        ) : (
          <small>{t("The agent {0} asks:", revealHidden(asker.name))}</small>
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
  const { access, subject, reason, description, diff, plan, alwaysRules, offersEditMode } = approval;
  const [note, setNote] = useState("");
  const mayUseAuto = useChat(({ chatMode }) => chatMode === "auto");
  const allow = (more: Partial<Answer> = {}): void =>
    answer({ decision: "allow", note: note.trim() || undefined, ...more });
  const deny = (): void => answer({ decision: "deny", note: note.trim() || undefined });
  const exact = access === "execute" || access === "fetch" ? subject : approval.arguments;

  return (
    <>
      {exact && <pre className="command">{revealHidden(exact)}</pre>}
      {description && <p>{t("The model says: {0}", revealHidden(description))}</p>}
      {diff && <DiffLines diff={diff} />}
      {plan ? <Markdown text={plan} /> : <small>{reason}</small>}
      <div className="buttons">
        <button className="primary" onClick={() => allow()}>
          {plan ? t("Accept") : t("Allow once")}
        </button>
        {(plan ?? offersEditMode) && (
          <button onClick={() => allow({ permissionMode: "acceptEdits" })}>
            {plan ? t("Accept with its edits") : t("Allow all edits in this chat")}
          </button>
        )}
        {plan && mayUseAuto && <button onClick={() => allow({ permissionMode: "auto" })}>{t("Accept in Auto")}</button>}
        <button onClick={deny}>{plan ? t("Keep planning") : t("Deny")}</button>
      </div>
      <input
        aria-label={t("Note for the model")}
        placeholder={plan ? t("Say what to change") : t("A note for the model. Enter denies.")}
        value={note}
        onChange={({ target }) => setNote(target.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter" && !isComposing(event)) deny();
        }}
      />
      {alwaysRules.length > 0 && <AlwaysAllow offered={alwaysRules} allow={allow} />}
    </>
  );
}

function headingOf({ access, subject, diff, questions, asker }: Approval): string {
  const name = revealHidden(subject);
  const questionHeading = asker ? t("A question") : t("Tiller has a question");
  const headings: Record<Approval["access"], string> = {
    execute: t("Run this command?"),
    fetch: t("Fetch this page?"),
    network: t("Connect to {0}?", name),
    read: t("Read {0}?", name),
    write: diff?.created ? t("Create {0}?", name) : t("Edit {0}?", name),
    call: t("Use {0}?", describeMcpTool(name)),
    answer: questions ? questionHeading : name,
  };
  return headings[access];
}
