import { useEffect, useState, type KeyboardEvent, type ReactNode } from "react";
import { ROUTER_ID } from "../../../../shared/features/router/ids";
import type { SessionSummary } from "../../../../shared/protocol/session";
import { isActive } from "../../../../shared/state/status";
import { Icon, IconButton, isComposing } from "../../../page/webview/controls";
import { t, tCount } from "../../../page/webview/l10n";
import { Banners } from "../banners";
import { host } from "../host";
import { attempt, returnToChat, useChat } from "../store";
import { Filters } from "./filters";
import { groupSessions } from "./groups";
import { SessionRow } from "./session-row";
import { useSessions, type Filter, type Listing } from "./use-sessions";

const MAX_QUERY_CHARACTERS = 500;

/** A user who comes back soon is going through the results one by one. One who comes back later wants the whole list. */
const SEARCH_KEPT_MS = 60_000;
let lastSearch: { typed: string; chosen?: Filter; leftAt: number } | undefined;

function recentSearch(): typeof lastSearch {
  return lastSearch && Date.now() - lastSearch.leftAt < SEARCH_KEPT_MS ? lastSearch : undefined;
}

function keepSearch(typed: string, chosen: Filter | undefined): void {
  lastSearch = { typed, chosen, leftAt: Date.now() };
}

/** The page that lists and searches the sessions. */
export function History(): ReactNode {
  const folder = useChat(({ folder }) => folder);
  const [typed, setTyped] = useState(() => recentSearch()?.typed ?? "");
  const [chosen, setChosen] = useState(() => recentSearch()?.chosen);
  useEffect(() => () => keepSearch(typed, chosen), [typed, chosen]);
  const query = typed.trim() || undefined;
  const filter = { ...(chosen ?? { cwd: folder }), query };
  // Workers have a list of their own, or thirty finished tasks would fill the first page.
  const hasTaskList = !query && !filter.kinds;
  const chats = useSessions({ ...filter, kinds: filter.kinds ?? (hasTaskList ? ["chat"] : ["chat", "worker"]) });
  const tasks = useSessions(hasTaskList ? { ...filter, kinds: ["worker"] } : null);
  const activeTasks = tasks.items.filter(({ status }) => isActive(status));
  const otherTasks = tasks.items.filter(({ status }) => !isActive(status));
  const groups = groupSessions([...activeTasks, ...chats.items], new Date(), document.documentElement.lang);
  const isEmpty = chats.isCurrent && tasks.isCurrent && !chats.items.length && !tasks.items.length;
  const rows = (sessions: SessionSummary[]): ReactNode =>
    sessions.map((session) => <SessionRow key={session.sessionId} session={session} namesProject={!filter.cwd} />);

  function openFirst(event: KeyboardEvent): void {
    const [first] = chats.items;
    if (event.key === "Enter" && !isComposing(event) && chats.isCurrent && first)
      attempt(host.openSession(first.sessionId));
  }

  return (
    <section className="overlay history" aria-label={t("History")} onKeyDown={navigate}>
      <div className="row">
        <IconButton icon="arrow-left" label={t("Back to chat")} onClick={returnToChat} />
        <input
          autoFocus
          aria-label={t("Search sessions")}
          placeholder={t("Search sessions")}
          maxLength={MAX_QUERY_CHARACTERS}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onFocus={({ target }) => target.select()}
          onKeyDown={openFirst}
        />
        <IconButton
          icon={chosen ? "filter-filled" : "filter"}
          label={chosen ? t("Clear the filters") : t("Filter")}
          onClick={() => setChosen(chosen ? undefined : { cwd: folder })}
        />
      </div>
      {chosen && <Filters filter={chosen} folder={folder} onChange={setChosen} />}
      <Banners />
      <div className="scrolling">
        {!query && !chosen && <RouterRow atWork={activeTasks.length} />}
        {otherTasks.length > 0 && (
          <details>
            <summary className="row group-heading">
              <Icon name="chevron-right" />
              {t("Other tasks ({0})", `${otherTasks.length}${tasks.loadMore ? "+" : ""}`)}
            </summary>
            <ul>{rows(otherTasks)}</ul>
            <More {...tasks} />
          </details>
        )}
        {groups.map(({ heading, sessions }) => (
          <div key={heading}>
            <h2 className="group-heading">{heading}</h2>
            <ul aria-label={heading}>{rows(sessions)}</ul>
          </div>
        ))}
        <More {...chats} />
        {isEmpty && <Empty isFiltered={Boolean(query ?? chosen)} />}
        {chats.isCurrent && chats.inArchive > 0 && (
          <button className="wide" onClick={() => setChosen({ ...(chosen ?? { cwd: folder }), archived: "any" })}>
            {tCount(chats.inArchive, "Show {0} match in the archive", "Show {0} matches in the archive")}
          </button>
        )}
      </div>
    </section>
  );
}

function RouterRow({ atWork }: { atWork: number }): ReactNode {
  const isUnseen = useChat(({ unseen }) => unseen.includes(ROUTER_ID));
  return (
    <div className="list-row">
      <button className="list-main" onClick={() => attempt(host.run("openRouter"))}>
        <Icon name="organization" />
        <span className="clipped">{t("Talk to Tiller")}</span>
        {isUnseen && <span className="dot" role="img" aria-label={t("Unread")} />}
        <small className="detail">
          {atWork ? t("{0} at work", atWork) : t("Hand out many tasks in one conversation")}
        </small>
      </button>
    </div>
  );
}

function More({ loadMore }: Listing): ReactNode {
  return (
    loadMore && (
      <button className="wide" onClick={loadMore}>
        {t("Show older sessions")}
      </button>
    )
  );
}

function Empty({ isFiltered }: { isFiltered: boolean }): ReactNode {
  return (
    <>
      <p className="muted empty" role="status">
        {isFiltered ? t("No session matches.") : t("Your chats in this project are kept here, and can be searched.")}
      </p>
      {!isFiltered && (
        <button className="wide primary" onClick={() => attempt(host.openSession())}>
          {t("Start a chat")}
        </button>
      )}
    </>
  );
}

/** Escape leaves the page, and the arrow keys move between the search field and the rows. */
function navigate(event: KeyboardEvent): void {
  if (isComposing(event)) return;
  if (event.key === "Escape") {
    // The same key would stop the chat's turn.
    event.stopPropagation();
    return returnToChat();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, summary, .list-main")];
  const shown = stops.filter((stop) => stop.checkVisibility());
  const index = shown.indexOf(event.target as HTMLElement);
  if (!step || index < 0) return;
  event.preventDefault();
  shown[index + step]?.focus();
}
