import { useEffect, useState, type KeyboardEvent, type ReactNode } from "react";
import { fileNameOf, Icon } from "../controls";
import { host } from "../host";

const LIST_ID = "suggestions";
const TYPING_PAUSE_MS = 60;

interface Suggestions {
  list: ReactNode;
  /** For the text field that the list belongs to. */
  aria: { "aria-controls"?: string; "aria-activedescendant"?: string };
  /** Returns whether the list has used the key. */
  handleKey: (event: KeyboardEvent) => boolean;
}

/** The files that fit an @-mention, while one is being typed. */
export function useSuggestions(query: string | undefined, choose: (path: string) => void): Suggestions {
  const [found, setFound] = useState<{ paths: string[]; active: number }>();

  useEffect(() => {
    if (query === undefined) return () => setFound(undefined);
    let isLatest = true;
    const show = (paths: string[]): void => void (isLatest && setFound({ paths, active: 0 }));
    const timer = setTimeout(() => void host.searchFiles(query).then(show, () => show([])), TYPING_PAUSE_MS);
    return () => {
      isLatest = false;
      clearTimeout(timer);
    };
  }, [query]);

  if (query === undefined || !found?.paths.length) return { list: null, aria: {}, handleKey: () => false };
  const { paths, active } = found;

  function handleKey({ key }: KeyboardEvent): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) setFound({ paths, active: (active + step + paths.length) % paths.length });
    else if (key === "Enter" || key === "Tab") choose(paths[active] ?? "");
    else if (key === "Escape") setFound(undefined);
    else return false;
    return true;
  }

  const list = (
    <ul
      id={LIST_ID}
      className="suggestions"
      role="listbox"
      aria-label="Files"
      onMouseDown={(event) => event.preventDefault()}
    >
      {paths.map((path, index) => (
        <li
          key={path}
          id={`${LIST_ID}-${index}`}
          className="row"
          role="option"
          aria-label={path}
          aria-selected={index === active}
          ref={(row) => void (index === active && row?.scrollIntoView({ block: "nearest" }))}
          onClick={() => choose(path)}
        >
          <Icon name="file" />
          <span>{fileNameOf(path)}</span>
          <small className="clipped">{path.slice(0, -fileNameOf(path).length - 1)}</small>
        </li>
      ))}
    </ul>
  );
  return { list, aria: { "aria-controls": LIST_ID, "aria-activedescendant": `${LIST_ID}-${active}` }, handleKey };
}
