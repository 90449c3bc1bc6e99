import { useRef, type FocusEvent, type KeyboardEvent } from "react";
import { attempt, getChat } from "../store";
import { cycleMode, hasMode } from "./options";

interface ModeKey {
  /** Returns whether the key has changed the mode. */
  handleKey: (event: KeyboardEvent) => boolean;
  onFocus: (event: FocusEvent) => void;
}

/** Whether the last key that went down anywhere on the page was Tab. */
let isTabbing = false;
document.addEventListener("keydown", ({ key }) => (isTabbing = key === "Tab"), { capture: true });
document.addEventListener("pointerdown", () => (isTabbing = false), { capture: true });

/**
 * Ctrl+. and Shift+Tab cycle the mode. Shift+Tab moves the focus as usual while a card waits for an answer, with a
 * screen reader, and for someone who is only tabbing through the message box.
 */
export function useModeKey(): ModeKey {
  const isPassingThrough = useRef(false);

  function handleKey({ key, shiftKey, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
    if (key !== "Tab" && key !== "Shift") isPassingThrough.current = false;
    const chat = getChat();
    const hasCommandKey = (ctrlKey || metaKey) && !altKey;
    const isShiftTab = key === "Tab" && shiftKey && !ctrlKey && !metaKey && !altKey;
    const movesFocus = (): boolean =>
      isPassingThrough.current ||
      Boolean(chat.view?.state.approvals.length) ||
      document.body.classList.contains("vscode-using-screen-reader");
    const cycles = ((key === "." && hasCommandKey) || (isShiftTab && !movesFocus())) && hasMode(chat);
    if (cycles) attempt(cycleMode());
    return cycles;
  }

  function onFocus({ relatedTarget }: FocusEvent): void {
    isPassingThrough.current = isTabbing && Boolean(relatedTarget);
  }

  return { handleKey, onFocus };
}
