import type { ReactNode } from "react";
import type { Answer } from "../../../../shared/client/run-turn";
import type { Approval } from "../../../../shared/protocol/approval";
import type { Rule } from "../../../../shared/protocol/permissions";
import { describeRule, revealHidden } from "../../../../shared/state/wording";
import { IconButton, isComposing } from "../../../page/webview/controls";
import { t, translateMessage } from "../../../page/webview/l10n";
import { useChat } from "../store";
import { AlwaysAllow } from "./always-allow";
import { ApprovalHeading } from "./approval-heading";
import type { CardInput } from "./card-draft";
import { DiffLines } from "./diff-lines";
import { Plan } from "./plan";

export type AnswerTo = Answer & Pick<Approval, "approvalId">;

interface Props {
  /** One approval, or those of one reply in the order of their calls. */
  approvals: Approval[];
  input: CardInput;
  send: (answers: AnswerTo[]) => void;
}

/** What the calls would do, and the ways to answer them. */
export function Decision({ approvals, input, send }: Props): ReactNode {
  const { note: typed = "", plan: editedPlan } = input.draft;
  const isTrusted = useChat(({ isTrusted }) => isTrusted);
  const note = typed.trim() || undefined;
  const isSeveral = approvals.length > 1;
  const isPlan = approvals.some(({ plan }) => plan);
  const edits = approvals.filter(({ plan, offersEditMode }) => plan ?? offersEditMode);
  const withRules = approvals.filter(({ alwaysRules }) => alwaysRules.length);
  const offered = [...new Map(withRules.flatMap(({ alwaysRules }) => alwaysRules).map(byDescription)).values()];

  /** The model reads the note once, with the first of the calls. */
  function answer(chosen: Approval[], answerOf: (approval: Approval) => Answer): void {
    send(
      chosen.map((one, index) => ({
        approvalId: one.approvalId,
        ...answerOf(one),
        ...(!index && { note }),
        ...(one.plan && { editedPlan }),
      })),
    );
  }
  const allow = (chosen: Approval[], permissionMode?: Answer["permissionMode"]): void =>
    answer(chosen, () => ({ decision: "allow", permissionMode }));
  const deny = (chosen: Approval[]): void => answer(chosen, () => ({ decision: "deny" }));

  function allowAlways(scope: Answer["scope"], edited: Rule[]): void {
    const editOf = (rule: Rule): Rule => edited[offered.map(describeRule).indexOf(describeRule(rule))] ?? rule;
    answer(withRules, ({ alwaysRules }) => ({ decision: "allow", scope, rules: alwaysRules.map(editOf) }));
  }

  const always = <AlwaysAllow key={offered.map(describeRule).join()} offered={offered} allow={allowAlways} />;
  const allowLabel = isSeveral ? t("Allow all") : t("Allow once");
  const denyLabel = isSeveral ? t("Deny all") : t("Deny");
  return (
    <>
      {approvals.map((approval, index) => {
        const { approvalId, reason } = approval;
        const isReasonNew = approvals.findIndex((other) => other.reason === reason) === index;
        const details = <Details key={approvalId} approval={approval} input={input} showsReason={isReasonNew} />;
        if (!isSeveral) return details;
        // A note changes the model's course, so the calls that it planned after this one are denied with it.
        const denied = note ? approvals.slice(index) : [approval];
        return (
          <div key={approvalId} className="call" role="group" aria-labelledby={approvalId}>
            <div className="row">
              <ApprovalHeading approval={approval} id={approvalId} as="h3" />
              <IconButton icon="check" label={t("Allow this call")} onClick={() => allow([approval])} />
              <IconButton
                icon="close"
                label={denied.length > 1 ? t("Deny this call and the later ones") : t("Deny this call")}
                onClick={() => deny(denied)}
              />
            </div>
            {details}
          </div>
        );
      })}
      <div className="answers">
        <div className="buttons">
          <button className="primary" onClick={() => allow(approvals)}>
            {isPlan ? t("Accept") : allowLabel}
          </button>
          <button onClick={() => deny(approvals)}>{isPlan ? t("Keep planning") : denyLabel}</button>
        </div>
        {edits.length > 0 && (
          <div className="buttons">
            <button onClick={() => allow(edits.slice(0, 1), "acceptEdits")}>
              {isPlan ? t("Accept in Edit mode") : t("Allow all edits in this chat")}
            </button>
            {isPlan && isTrusted && <button onClick={() => allow(approvals, "auto")}>{t("Accept in Auto")}</button>}
          </div>
        )}
        <input
          aria-label={t("Note for the model")}
          placeholder={isPlan ? t("Say what to change") : t("A note for the model. Enter denies.")}
          value={typed}
          onChange={({ target }) => input.change({ note: target.value })}
          onKeyDown={(event) => {
            if (event.key === "Enter" && !isComposing(event)) deny(approvals);
          }}
        />
      </div>
      {offered.length > 0 &&
        (isSeveral ? (
          <details>
            <summary>{t("Save a rule")}</summary>
            {always}
          </details>
        ) : (
          always
        ))}
    </>
  );
}

function byDescription(rule: Rule): [string, Rule] {
  return [describeRule(rule), rule];
}

function Details({
  approval,
  input,
  showsReason,
}: {
  approval: Approval;
  input: CardInput;
  showsReason: boolean;
}): ReactNode {
  const { access, subject, folder, reason, description, diff, plan } = approval;
  const exact = access === "execute" || access === "fetch" ? subject : approval.arguments;
  return (
    <>
      {exact && <pre className="command">{revealHidden(exact)}</pre>}
      {folder && <div>{t("In the folder {0}", revealHidden(folder))}</div>}
      {description && <div>{t("The model says: {0}", revealHidden(description))}</div>}
      {diff && <DiffLines diff={diff} />}
      {plan ? <Plan proposed={plan} input={input} /> : showsReason && <small>{translateMessage(reason)}</small>}
    </>
  );
}
