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
  /** Returns whether the list has used the key to move or to close. */
  handleKey: (event: KeyboardEvent) => boolean;
  /** The completion that Enter or Tab picks. It is a promise while the list for what is typed has not arrived. */
  pick: (key: string) => string | undefined | Promise<string | undefined>;
}

interface Found {
  query: string;
  items: Completion[];
  active: number;
}

/** The completions of a slash command or an @-mention, while one is being typed. */
export function useSuggestions(query: string | undefined, choose: (text: string) => void): Suggestions {
  const [found, setFound] = useState<Found>();
  const [dismissed, setDismissed] = useState<string>();
  if (dismissed !== undefined && dismissed !== query) setDismissed(undefined);

  useEffect(() => {
    if (query === undefined) return () => setFound(undefined);
    let isLatest = true;
    async function load(typed: string): Promise<void> {
      const items = new Map<string, Completion>();
      const lists = completionsFor(typed);
      for (const list of lists) {
        for (const item of await list) items.set(item.text, item);
        if (!isLatest) return;
        const arrived = { query: typed, items: [...items.values()] };
        // An empty list is final only once no other is to come.
        if (!items.size && list !== lists.at(-1)) setFound(undefined);
        else setFound((now) => ({ ...arrived, active: now?.query === typed ? now.active : 0 }));
      }
    }
    const timer = setTimeout(() => void load(query), TYPING_PAUSE_MS);
    return () => {
      isLatest = false;
      clearTimeout(timer);
    };
  }, [query]);

  const isWanted = query !== undefined && query !== dismissed;
  function pick(key: string): ReturnType<Suggestions["pick"]> {
    if (!isWanted) return undefined;
    // The list on screen may still be that of an earlier keystroke.
    return found?.query === query ? choiceIn(found, key) : firstFor(query).then((fresh) => choiceIn(fresh, key));
  }

  if (!isWanted || !found?.items.length) return { list: null, aria: {}, handleKey: () => false, pick };
  const { items, active } = found;

  function handleKey({ key }: KeyboardEvent): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) setFound((now) => now && { ...now, active: (active + step + items.length) % items.length });
    else if (key === "Escape") setDismissed(query);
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
          <span className="clipped">{label}</span>
          <small className="clipped">{detail}</small>
        </li>
      ))}
    </ul>
  );
  const aria = { "aria-controls": LIST_ID, "aria-activedescendant": `${LIST_ID}-${active}` };
  return { list, aria, handleKey, pick };
}

async function firstFor(query: string): Promise<Found> {
  for (const list of completionsFor(query)) {
    const items = await list;
    if (items.length) return { query, items, active: 0 };
  }
  return { query, items: [], active: 0 };
}

/** What is typed out in full needs no completing, so Enter sends it, unless the user has moved to another row. */
function choiceIn({ query, items, active }: Found, key: string): string | undefined {
  const isComplete = key === "Enter" && active === 0 && items.some(({ text }) => text === query);
  return isComplete ? undefined : items[active]?.text;
}
