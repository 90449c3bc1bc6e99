import { useEffect, useMemo, useRef, useState, type ReactNode } from "react";
import { earlierCursor, trimView, type SessionView } from "../../../../shared/state/view";
import { IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { attempt, changeView, useChat } from "../store";
import { Activity } from "./activity";
import { ApprovalCard } from "./approval-card";
import { Markdown } from "./markdown";
import { FindBar } from "./find/find-bar";
import { Found } from "./found";
import { GuardedRow, Run } from "./item-rows";
import { usePaging } from "./paging";
import { Reasoning, RetryButton } from "./rows";
import { groupRuns } from "./runs";
import { useStickyScroll } from "./sticky-scroll";

export function Transcript(): ReactNode {
  const view = useChat(({ view }) => view);
  return view && <Conversation view={view} />;
}

function Conversation({ view }: { view: SessionView }): ReactNode {
  const { state } = view;
  const { scroller, content, isAtEnd, scrollToEnd, stopFollowing } = useStickyScroll();
  const { excerpt, showEarlier, showLater, showRow, showLatest } = usePaging(view);
  const [foundId, setFoundId] = useState<string>();
  const all = (excerpt ?? view).items;
  // The Router compacts routinely, so its compactions get no row.
  const isRouter = state.kind === "router";
  const rows = useMemo(
    () => groupRuns(isRouter ? all.filter(({ type }) => type !== "compaction") : all),
    [all, isRouter],
  );
  const hasEarlier = Boolean(earlierCursor(excerpt ?? view));

  function goToLatest(): void {
    showLatest();
    scrollToEnd();
  }

  // Only a new message leads to the end. An earlier page may bring a message too.
  const lastSent = view.items.findLast((item) => item.type === "user")?.seq ?? 0;
  const knownUpTo = useRef(state.seq);
  useEffect(() => {
    if (lastSent > knownUpTo.current) goToLatest();
    knownUpTo.current = state.seq;
    // Old rows are dropped only while the view is at its end, so that they never vanish while the user reads them.
    if (isAtEnd && !excerpt) changeView(trimView);
  }, [state.seq]); // eslint-disable-line react-hooks/exhaustive-deps

  function jump(going: () => Promise<unknown>): void {
    stopFollowing();
    attempt(going());
  }

  return (
    <>
      <FindBar
        view={view}
        transcript={content}
        onShow={(row) => {
          setFoundId(row.id);
          jump(() => showRow(row));
        }}
      />
      <div className="scroller" ref={scroller}>
        <section className="transcript" ref={content} aria-label={t("Conversation")}>
          {hasEarlier && (
            <button
              className="page-button"
              onClick={() => jump(async () => scroller.current && showEarlier(scroller.current))}
            >
              {t("Show earlier messages")}
            </button>
          )}
          {!rows.length && !hasEarlier && !state.turn && <p className="muted">{t("No messages yet.")}</p>}
          {rows.map((row) =>
            Array.isArray(row) ? (
              <Run key={row[0]?.id} items={row} foundId={row.some(({ id }) => id === foundId) ? foundId : undefined} />
            ) : (
              <GuardedRow
                key={row.id}
                item={row}
                isLast={row === rows.at(-1) && !state.turn && !excerpt}
                isFound={row.id === foundId}
              />
            ),
          )}
          {excerpt ? (
            <button className="page-button" onClick={() => jump(showLater)}>
              {t("Show later messages")}
            </button>
          ) : (
            <Present view={view} foundId={foundId} />
          )}
        </section>
      </div>
      {(!isAtEnd || excerpt) && (
        <div className="to-end">
          <IconButton icon="arrow-down" label={t("Go to the latest")} onClick={goToLatest} />
        </div>
      )}
    </>
  );
}

/** What follows the last row: the reply that is streaming, the open approvals, and the state of the turn. */
function Present({ view: { state, live, items }, foundId }: { view: SessionView; foundId?: string }): ReactNode {
  const streaming = live.filter(({ kind }) => kind !== "output");
  // The approval cards of the Router's workers are in the dock.
  const approvals = state.kind === "router" ? [] : state.approvals;
  return (
    <>
      {streaming.map(({ attemptId, kind, text }, index) =>
        kind === "text" ? (
          <Markdown key={attemptId} text={text} isStreaming />
        ) : (
          kind === "reasoning" && (
            <Reasoning key={attemptId + kind} text={text} isStreaming={index === streaming.length - 1} />
          )
        ),
      )}
      {approvals.map((approval, position) => {
        const { approvalId, callId } = approval;
        const card = <ApprovalCard key={approvalId} approval={approval} position={position} />;
        return callId === foundId ? (
          <Found key={approvalId} id={callId}>
            {card}
          </Found>
        ) : (
          card
        );
      })}
      <Activity state={state} streaming={streaming} />
      {/* A failure's own row has the button, and a pause has Resume. */}
      {items.at(-1)?.type !== "failure" && !state.spendPause && state.goal?.status !== "blocked" && <RetryButton />}
    </>
  );
}
