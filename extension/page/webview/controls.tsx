// The small parts that every page uses.

import type { ButtonHTMLAttributes, KeyboardEvent, ReactNode } from "react";
import type { Totals } from "../../../shared/state/wording";

export function Icon({ name }: { name: string }): ReactNode {
  return (
    <span className={`codicon codicon-${name}${name === "loading" ? " codicon-modifier-spin" : ""}`} aria-hidden />
  );
}

type IconButtonProps = { icon: string; label: string } & ButtonHTMLAttributes<HTMLButtonElement>;

export function IconButton({ icon, label, ...more }: IconButtonProps): ReactNode {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...more}>
      <Icon name={icon} />
    </button>
  );
}

export function LineCounts({ added, removed }: Totals): ReactNode {
  return (
    <span className="line-counts">
      <span className="added">+{added}</span> <span className="removed">−{removed}</span>
    </span>
  );
}

/**
 * Whether an input method is using the key, as with the Enter that confirms a word. Safari shows that only by key code
 * 229.
 */
export function isComposing({ nativeEvent }: KeyboardEvent): boolean {
  return nativeEvent.isComposing || nativeEvent.keyCode === 229;
}

/** Enter sends what is in a field of several lines, and Shift+Enter starts a new one. */
export function sendOnEnter(event: KeyboardEvent, send: () => void): void {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
  event.preventDefault();
  send();
}

/** A `ref` callback for text of a limited height. It makes the element focusable if it scrolls, for keyboard users. */
export function focusableIfScrolling(element: HTMLElement | null): void {
  if (element && element.scrollHeight > element.clientHeight) element.tabIndex = 0;
}

export function fileNameOf(path: string): string {
  return path.split(/[\\/]/).at(-1) ?? path;
}
