import { useEffect, useState, type KeyboardEvent, type ReactNode } from "react";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { completionsFor, type Completion } from "./completions";

const LIST_ID = "suggestions";
const TYPING_PAUSE_MS = 60;

interface Suggestions {
  list: ReactNode;
  /** Attributes for the text field that the list belongs to. */
  aria: { "aria-controls"?: string; "aria-activedescendant"?: string };
  /** Returns whether the list has used the key. */
  handleKey: (event: KeyboardEvent) => boolean;
}

/** The completions of a slash command or an @-mention, while one is being typed. */
export function useSuggestions(query: string | undefined, choose: (text: string) => void): Suggestions {
  const [found, setFound] = useState<{ items: Completion[]; active: number }>();

  useEffect(() => {
    if (query === undefined) return () => setFound(undefined);
    let isLatest = true;
    const show = (items: Completion[]): void => {
      if (isLatest) setFound({ items, active: 0 });
    };
    const timer = setTimeout(() => void completionsFor(query).then(show, () => show([])), TYPING_PAUSE_MS);
    return () => {
      isLatest = false;
      clearTimeout(timer);
    };
  }, [query]);

  if (query === undefined || !found?.items.length) return { list: null, aria: {}, handleKey: () => false };
  const { items, active } = found;

  function handleKey({ key }: KeyboardEvent): boolean {
    // What is typed out in full needs no completing, so Enter sends it.
    if (key === "Enter" && items.some(({ text }) => text === query)) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) setFound({ items, active: (active + step + items.length) % items.length });
    else if (key === "Enter" || key === "Tab") choose(items[active]?.text ?? "");
    else if (key === "Escape") setFound(undefined);
    else return false;
    return true;
  }

  const list = (
    <ul
      id={LIST_ID}
      className="suggestions"
      role="listbox"
      tabIndex={0}
      aria-label={t("Suggestions")}
      onMouseDown={(event) => event.preventDefault()}
    >
      {items.map(({ text, label, detail, icon }, index) => (
        <li
          key={text}
          id={`${LIST_ID}-${index}`}
          className="row"
          role="option"
          title={detail}
          aria-selected={index === active}
          ref={(row) => {
            if (index === active) row?.scrollIntoView({ block: "nearest" });
          }}
          onClick={() => choose(text)}
        >
          <Icon name={icon} />
          <span>{label}</span>
          <small className="clipped">{detail}</small>
        </li>
      ))}
    </ul>
  );
  return { list, aria: { "aria-controls": LIST_ID, "aria-activedescendant": `${LIST_ID}-${active}` }, handleKey };
}
