import { useEffect } from "react";
import type { Approval } from "../../../../shared/protocol/approval";
import { addToDraft, joinTexts } from "../composer/message-draft";
import { draftOf, setDraft, useDraft, useFieldNames } from "../drafts";
import { useChat } from "../store";

const PREFIX = "card ";

/** What the user has entered on an approval's card. */
export interface CardDraft {
  note?: string;
  plan?: string;
  isEditingPlan?: boolean;
  answers?: { picked: string[]; own: string }[];
}

export interface CardInput {
  draft: CardDraft;
  change: (changes: CardDraft) => void;
}

/** A card keeps its draft under its last approval, because the earlier ones may be answered one by one. */
export function useCardDraft(approvals: Approval[]): [CardDraft | undefined, (draft: CardDraft | undefined) => void] {
  const last = approvals.at(-1);
  // A worker's card is on the board, in the Router's conversation and in its own, which all share its draft.
  const ownId = useChat(({ view }) => (view?.state.kind === "router" ? undefined : view?.state.sessionId));
  return useDraft<CardDraft>(PREFIX + (last?.approvalId ?? ""), ownId ?? last?.asker?.sessionId);
}

/** If a card goes away unanswered, as when the turn is stopped, what was typed on it moves to the message box. */
export function useTextOfLostCards(): void {
  const sessionId = useChat(({ view }) => view?.state.sessionId);
  const approvals = useChat(({ view }) => view?.state.approvals);
  const fields = useFieldNames(sessionId ?? "", PREFIX);
  useEffect(() => {
    if (!sessionId || !fields) return;
    for (const field of fields.split("\n")) {
      if (approvals?.some(({ approvalId }) => PREFIX + approvalId === field)) continue;
      const { plan, note, answers = [] } = (draftOf(sessionId, field) ?? {}) as CardDraft;
      addToDraft(sessionId, joinTexts(plan, note, ...answers.map(({ own }) => own)));
      setDraft(sessionId, field, undefined);
    }
  }, [sessionId, approvals, fields]);
}
