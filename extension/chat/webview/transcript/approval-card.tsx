import { useId, useRef, useState, type ReactNode } from "react";
import type { Approval } from "../../../../shared/protocol/approval";
import { askedWith } from "../../../../shared/state/approvals";
import { revealHidden } from "../../../../shared/state/wording";
import { Icon } from "../../../page/webview/controls";
import { t, tRich } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, recoverFocus, useChat } from "../store";
import { ApprovalHeading } from "./approval-heading";
import { useCardDraft, type CardDraft, type CardInput } from "./card-draft";
import { Decision, type AnswerTo } from "./decision";
import { QuestionForm } from "./question-form";
import { useAcceptsInput } from "./use-accepts-input";

interface Props {
  approval: Approval;
  /** Its index among the session's approvals. */
  position: number;
  /** On the board, the approvals of all tasks. Default: those of the session that the chat shows. */
  among?: Approval[];
}

/** The approvals of one reply share the card of the first of them. */
export function ApprovalCard({ approval, position, among }: Props): ReactNode {
  const open = useChat(({ view }) => view?.state.approvals);
  const together = askedWith(approval, among ?? open ?? []);
  if (together[0]?.approvalId !== approval.approvalId) return null;
  return <Card approval={approval} position={position} together={together} />;
}

function Card({ approval, position, together }: Props & { together: Approval[] }): ReactNode {
  const { approvalId, questions, asker } = approval;
  const id = useId();
  const card = useRef<HTMLFieldSetElement>(null);
  const acceptsInput = useAcceptsInput(card, `${position} ${together.length}`);
  const isFromWorker = useChat(({ view }) => !view || view.state.kind === "router");

  const [draft, setDraft] = useCardDraft(together);
  /** The card goes on showing its draft while the answer is on its way. */
  const [sent, setSent] = useState<CardDraft>();
  const input: CardInput = { draft: sent ?? draft ?? {}, change: (changes) => setDraft({ ...draft, ...changes }) };

  async function send(answers: AnswerTo[]): Promise<void> {
    setSent(draft ?? {});
    if (draft) setDraft(undefined);
    try {
      await host.answerApprovals(answers);
      recoverFocus();
    } catch (error) {
      setDraft(draft);
      throw error;
    } finally {
      setSent(undefined);
    }
  }

  return (
    <fieldset ref={card} className="card" aria-labelledby={id} disabled={Boolean(sent) || !acceptsInput}>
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
      {together.length > 1 ? (
        <h2 id={id} className="row">
          <Icon name="checklist" />
          <span>{t("Allow these {0} calls?", together.length)}</span>
        </h2>
      ) : (
        <ApprovalHeading approval={approval} id={id} as="h2" />
      )}
      {questions ? (
        <QuestionForm
          questions={questions}
          input={input}
          answer={(answer) => attempt(send([{ approvalId, ...answer }]))}
        />
      ) : (
        <Decision approvals={together} input={input} send={(answers) => attempt(send(answers))} />
      )}
    </fieldset>
  );
}
