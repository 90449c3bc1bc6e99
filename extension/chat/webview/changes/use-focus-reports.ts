import { useEffect } from "react";
import { host } from "../host";

const KEY_REPORT_MS = 300;
/** A focus that comes back within this time was only borrowed. */
const BORROWED_MS = 3000;

/**
 * The diff of all files takes the keyboard when it is renewed, so it needs to know whether to give it back here. The
 * browser forgets which control had it meanwhile.
 */
export function useFocusReports(): void {
  useEffect(() => {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    let reportedAt = 0;
    let left: { control: EventTarget | null; at: number } | undefined;

    function report(hasFocus: boolean, isTyping = false): void {
      host.reportFocus(hasFocus, isTyping).catch(() => undefined);
    }

    function onFocus(): void {
      report(true);
      const isBorrowed = left && Date.now() - left.at < BORROWED_MS && document.activeElement === document.body;
      if (isBorrowed && left?.control instanceof HTMLElement) left.control.focus({ preventScroll: true });
    }

    function onKey(): void {
      if (Date.now() - reportedAt < KEY_REPORT_MS) return;
      reportedAt = Date.now();
      report(true, true);
    }

    window.addEventListener("focus", onFocus, { signal: listening.signal });
    window.addEventListener("blur", () => report(false), { signal: listening.signal });
    window.addEventListener("focusout", ({ target }) => (left = { control: target, at: Date.now() }), options);
    window.addEventListener("keydown", onKey, options);
    if (document.hasFocus()) report(true);
    return () => listening.abort();
  }, []);
}
