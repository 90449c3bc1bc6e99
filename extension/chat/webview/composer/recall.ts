// Up brings back earlier messages, and Down leads back to the draft.

import { setDraft } from "../drafts";
import { attempt, getChat } from "../store";
import { currentScope, joinTexts, SET_ASIDE, TEXT, textOf, withdraw } from "./message-draft";

const MAX_REMEMBERED = 50;

/** What this page has sent, so that a new chat can recall it too. */
let sent: string[] = [];
/** Where the user is among the earlier messages, latest first. */
let browsing: { scope: string; texts: string[]; index: number } | undefined;

export function rememberSent(text: string): void {
  sent = [...sent, text].slice(-MAX_REMEMBERED);
  browsing = undefined;
}

/**
 * Returns the text that the key has put into the message box, or undefined if the key is to move the caret. It recalls
 * only from the very start of a draft, and from either end of a recalled message that has not been edited.
 */
export function recall(key: "ArrowUp" | "ArrowDown", caret: number): string | undefined {
  const scope = currentScope();
  const text = textOf(scope);
  if (browsing?.scope !== scope || browsing.texts[browsing.index] !== text) browsing = undefined;
  const setAside = textOf(scope, SET_ASIDE);
  const show = (shown: string): string => {
    setDraft(scope, TEXT, shown);
    return shown;
  };

  if (browsing && caret !== 0 && caret !== text.length) return undefined;
  // A copy of a queued message would be sent twice, so the message itself comes back.
  const queued = getChat().view?.state.inbox.findLast(({ source }) => source === "user");
  if (key === "ArrowUp" && !text && queued) {
    attempt(withdraw(queued));
    return undefined;
  }
  if (key === "ArrowUp") {
    const { texts, index } = browsing ?? { texts: caret === 0 ? earlierTexts(text) : [], index: -1 };
    const earlier = texts[index + 1];
    if (earlier === undefined) return undefined;
    if (!browsing) setDraft(scope, SET_ASIDE, joinTexts(setAside, text));
    browsing = { scope, texts, index: index + 1 };
    return show(earlier);
  }
  if (browsing ? caret !== text.length : text || !setAside) return undefined;
  const later = browsing?.texts[--browsing.index];
  if (later !== undefined) return show(later);
  browsing = undefined;
  setDraft(scope, SET_ASIDE, undefined);
  return show(setAside);
}

function earlierTexts(draft: string): string[] {
  const delivered = getChat().view?.items.flatMap((item) => (item.type === "user" ? item.message.text : [])) ?? [];
  const texts = [...sent, ...delivered];
  return [...new Set(texts.reverse())].filter((text) => text && text !== draft);
}
