// Chooses the row for each item of the transcript. Rows are memoised, so that an event draws only the one that it changes.

import { memo, useState, type ReactNode } from "react";
import type { TranscriptItem } from "../../../../shared/state/transcript";
import { ProposedLanding, StartedLanding } from "../board/router-cards";
import { Icon } from "../../../page/webview/controls";
import { ErrorBoundary } from "../../../page/webview/error-boundary";
import { Markdown } from "./markdown";
import { FindingRow, ShareRow, TriggerRow, WatchdogMessage } from "./external-rows";
import { Found } from "./found";
import { ProposalCard } from "./proposal-card";
import {
  CheckpointRow,
  CheckRow,
  CompactionRow,
  Failure,
  MailRow,
  MemoriesRow,
  Notice,
  Reasoning,
  Reply,
} from "./rows";
import { describeRun } from "./runs";
import { ToolRow } from "./tool-row";
import { UserMessage } from "./user-message";
import { ReportCard, WorkerRow } from "./worker-rows";

interface RunProps {
  items: TranscriptItem[];
  foundId: string | undefined;
}

export const Run = memo(
  function Run({ items, foundId }: RunProps): ReactNode {
    const [chosen, setChosen] = useState<{ isOpen: boolean; foundId?: string }>();
    const isOpen = foundId && chosen?.foundId !== foundId ? true : Boolean(chosen?.isOpen);
    const isRunning = items.some((item) => item.type === "tool" && item.status === "running");
    return (
      <div className="step run">
        <button
          className="step-toggle row"
          aria-expanded={isOpen}
          onClick={() => setChosen({ isOpen: !isOpen, foundId })}
        >
          <Icon name={isRunning ? "loading" : "search"} />
          <span className="clipped">{describeRun(items)}</span>
          <Icon name="chevron-right" />
        </button>
        {isOpen && (
          <div className="run-rows">
            {items.map((item) => (
              <GuardedRow key={item.id} item={item} isLast={false} isFound={item.id === foundId} />
            ))}
          </div>
        )}
      </div>
    );
  },
  (a, b) =>
    a.foundId === b.foundId && a.items.length === b.items.length && a.items.every((item, at) => item === b.items[at]),
);

interface RowProps {
  item: TranscriptItem;
  isLast: boolean;
}

export const GuardedRow = memo(function GuardedRow({ isFound, ...props }: RowProps & { isFound: boolean }): ReactNode {
  const row = (
    <ErrorBoundary>
      <Row {...props} />
    </ErrorBoundary>
  );
  // A call that waits for approval has a card, and no row.
  const isPending = props.item.type === "tool" && props.item.status === "pending";
  return isFound && !isPending ? <Found id={props.item.id}>{row}</Found> : row;
});

function Row({ item, isLast }: RowProps): ReactNode {
  switch (item.type) {
    case "user":
      return <UserMessage message={item.message} seq={item.seq} />;
    case "text":
      if (item.command) return <Markdown text={item.text} command={item.command} />;
      return <Reply text={item.text} forkSeq={item.forkSeq} />;
    case "reasoning":
      return <Reasoning text={item.text} />;
    case "tool":
      return <ToolRow item={item} />;
    case "compaction":
      return <CompactionRow compaction={item.compaction} />;
    case "mail":
      if (item.message.source === "trigger") return <TriggerRow message={item.message} />;
      if (item.message.source === "watchdog") return <WatchdogMessage message={item.message} />;
      return <MailRow message={item.message} />;
    case "worker":
      return <WorkerRow started={item.started} />;
    case "report":
      return <ReportCard report={item.report} />;
    case "finding":
      return <FindingRow finding={item.finding} />;
    case "share":
      return <ShareRow share={item.share} />;
    case "check":
      return <CheckRow check={item.check} />;
    case "proposedLanding":
      return <ProposedLanding proposal={item.proposal} />;
    case "landing":
      return <StartedLanding landingId={item.landingId} />;
    case "proposal":
      return <ProposalCard proposal={item.proposal} />;
    case "memories":
      return <MemoriesRow memories={item.memories} />;
    case "notice":
      return <Notice text={item.text} undo={isLast ? item.undo : undefined} />;
    case "checkpoint":
      return <CheckpointRow seq={item.seq} label={item.label} />;
    case "failure":
      return <Failure error={item.error} isLast={isLast} />;
  }
}
