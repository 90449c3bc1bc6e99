import { useEffect, useState, type RefObject } from "react";

/** Longer than the gap between the two clicks of a double click. */
const INPUT_DELAY_MS = 600;

/**
 * False for a moment after a card has appeared, or after an answer has moved its buttons, which changes `layout`.
 * A click or a key that arrives then was meant for something else.
 */
export function useAcceptsInput(card: RefObject<HTMLElement | null>, layout: string): boolean {
  const [readyLayout, setReadyLayout] = useState<string>();
  const [hasFocus, setHasFocus] = useState(false);

  useEffect(() => {
    const timer = setTimeout(() => setReadyLayout(layout), INPUT_DELAY_MS);
    return () => clearTimeout(timer);
  }, [layout]);

  // Someone who is typing in a card has seen it, and must not lose the field because another was answered elsewhere.
  useEffect(() => {
    const element = card.current;
    const update = (): void => setHasFocus(Boolean(element?.querySelector(":is(input, textarea):focus")));
    element?.addEventListener("focusin", update);
    element?.addEventListener("focusout", update);
    return () => {
      element?.removeEventListener("focusin", update);
      element?.removeEventListener("focusout", update);
    };
  }, [card]);

  return readyLayout === layout || hasFocus;
}
