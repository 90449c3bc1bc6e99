// The keys that work anywhere in the chat.

import { useEffect, useEffectEvent } from "react";
import { hasMovedCommand } from "../../../shared/state/background";
import { saveDrafts } from "./drafts";
import { host } from "./host";
import { attempt, getChat, type ChatState } from "./store";

/** What Esc would close, in the order in which it was opened. */
const closers = new Set<() => void>();

export function useEscape(isOpen: boolean, close: () => void): void {
  const onEscape = useEffectEvent(close);
  useEffect(() => {
    const closer = (): void => onEscape();
    if (isOpen) closers.add(closer);
    return () => void closers.delete(closer);
  }, [isOpen]);
}

export function canStop({ view }: ChatState): boolean {
  return Boolean(view && (view.state.turn ?? hasMovedCommand(view.state)));
}

export function stop(): void {
  const sessionId = getChat().view?.state.sessionId;
  if (sessionId) attempt(host.request("turn/cancel", { sessionId }));
}

/** Whether a page, such as the history, lies over the conversation. */
export function isCovered({ isInHistory, rewind, isSettingUp }: ChatState): boolean {
  return Boolean(isInHistory || rewind || isSettingUp);
}

export function onKeyDown(event: KeyboardEvent): void {
  // The key may be one that closes or reloads this page.
  if (event.ctrlKey || event.metaKey || /^F\d/.test(event.key)) saveDrafts();
  const chat = getChat();
  const isComposing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Escape" || event.repeat || event.defaultPrevented || isComposing || isCovered(chat)) return;
  const close = [...closers].at(-1);
  if (close) return close();
  // In a card's field, Esc is a way out of the field, and stopping would take the card away.
  const isInField = event.target instanceof Element && event.target.closest(".card :is(input, textarea, select)");
  if (!isInField && canStop(chat) && !chat.view?.state.lineage) stop();
}
