import { useEffect, useEffectEvent, useRef, useState, type ReactNode, type RefObject } from "react";
import type { SessionView } from "../../../../../shared/state/view";
import { IconButton, isComposing } from "../../../../page/webview/controls";
import { t } from "../../../../page/webview/l10n";
import { isCovered, useEscape } from "../../keys";
import { focusComposer, getChat } from "../../store";
import { useMatches, type MatchingRow } from "./matches";
import { paintMatches } from "./paint";

const MAX_QUERY = 500;

interface Props {
  view: SessionView;
  transcript: RefObject<HTMLElement | null>;
  /** Brings a row into the transcript, and opens it. */
  onShow: (row: MatchingRow) => void;
}

/** Ctrl+F, or Cmd+F on a Mac, searches the whole conversation. */
export function FindBar(props: Props): ReactNode {
  const [query, setQuery] = useState("");
  /** Counts the presses of the key since the bar was closed. Each puts the focus into its field. */
  const [requests, setRequests] = useState(0);

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const hasCommandKey = navigator.userAgent.includes("Mac") ? event.metaKey : event.ctrlKey;
      // The key code is that of F on any layout, including those without Latin letters.
      const isFind = event.keyCode === 70 && hasCommandKey && !event.shiftKey && !event.altKey;
      if (!isFind || isCovered(getChat())) return;
      event.preventDefault();
      // Otherwise the editor opens its own search in the file that is open.
      event.stopPropagation();
      const selected = getSelection()?.toString().trim() ?? "";
      if (selected && !selected.includes("\n")) setQuery(selected.slice(0, MAX_QUERY));
      setRequests((count) => count + 1);
    }
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  }, []);

  function close(): void {
    setRequests(0);
    focusComposer();
  }
  return requests > 0 && <OpenBar {...props} query={query} requests={requests} onQuery={setQuery} onClose={close} />;
}

interface OpenProps extends Props {
  query: string;
  requests: number;
  onQuery: (query: string) => void;
  onClose: () => void;
}

function OpenBar({ view, transcript, onShow, query: typed, requests, onQuery, onClose }: OpenProps): ReactNode {
  const query = typed.trim();
  const field = useRef<HTMLInputElement>(null);
  const { rows, isPartial } = useMatches(view, query);
  const [current, setCurrent] = useState<{ query: string; id: string; nth: number }>();
  const at = current?.query === query ? rows.findIndex(({ id }) => id === current.id) : -1;
  const countOf = (some: MatchingRow[]): number => some.reduce((sum, { count }) => sum + count, 0);
  const total = countOf(rows);
  const position = at < 0 ? 0 : countOf(rows.slice(0, at)) + (current?.nth ?? 0);

  function goTo(wanted: number): void {
    let nth = (wanted + total) % total;
    for (const { id, count } of rows) {
      if (nth < count) return setCurrent({ query, id, nth });
      nth -= count;
    }
  }
  // A search starts at the latest match, since that is where the user is.
  if (at < 0 && total) goTo(total - 1);

  useEscape(true, onClose);
  useEffect(() => {
    field.current?.focus();
    field.current?.select();
  }, [requests]);
  const showCurrent = useEffectEvent(() => rows[at] && onShow(rows[at]));
  useEffect(() => {
    showCurrent();
    const id = current?.query === query ? current.id : undefined;
    return query && transcript.current ? paintMatches(transcript.current, query, id, current?.nth ?? 0) : undefined;
  }, [query, current, transcript]);

  const none = isPartial ? t("Searching…") : t("No results");
  return (
    <div className="find-bar" role="search">
      <input
        ref={field}
        aria-label={t("Find in the conversation")}
        placeholder={t("Find")}
        maxLength={MAX_QUERY}
        value={typed}
        onChange={({ target }) => onQuery(target.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter" && !isComposing(event)) goTo(position + (event.shiftKey ? 1 : -1));
        }}
      />
      <span className="row">
        <small aria-live="polite">
          {query && (total ? t("{0} of {1}", position + 1, `${total}${isPartial ? "+" : ""}`) : none)}
        </small>
        <IconButton
          icon="arrow-up"
          label={t("Previous match (Enter)")}
          disabled={!total}
          onClick={() => goTo(position - 1)}
        />
        <IconButton
          icon="arrow-down"
          label={t("Next match (Shift+Enter)")}
          disabled={!total}
          onClick={() => goTo(position + 1)}
        />
        <IconButton icon="close" label={t("Close the search")} onClick={onClose} />
      </span>
    </div>
  );
}
