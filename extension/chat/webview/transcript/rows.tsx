import { useContext, useState, type ReactNode } from "react";
import type { GoalCheck } from "../../../../shared/features/goals/protocol";
import type { Compaction } from "../../../../shared/protocol/context";
import type { ErrorKind, Problem as ProblemData } from "../../../../shared/protocol/errors";
import type { Message } from "../../../../shared/protocol/turn";
import type { Undo } from "../../../../shared/state/transcript";
import { canBranch, canRetry } from "../../../../shared/state/view";
import { revealHidden, shortNumber } from "../../../../shared/state/wording";
import { Icon, IconButton } from "../../../page/webview/controls";
import { Problem } from "../../../page/webview/problem";
import { WithCode } from "../../../page/webview/with-code";
import { t, tCount } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, recoverFocus, setChat, useChat } from "../store";
import { IsFound } from "./found";
import { COPIED_MS, Markdown } from "./markdown";

export function Reply({ text, forkSeq }: { text: string; forkSeq?: number }): ReactNode {
  const canFork = useChat(({ view }) => view && canBranch(view.state));
  const [isCopied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    await host.copy(text);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  // The reply that ends a turn has room for its buttons. Those of an earlier one float over it.
  return (
    <div className={forkSeq ? "reply" : "reply interim"}>
      <Markdown text={text} />
      <span className="actions">
        <IconButton icon={isCopied ? "check" : "copy"} label={t("Copy the reply")} onClick={() => attempt(copy())} />
        {forkSeq && canFork && (
          <IconButton icon="repo-forked" label={t("Fork from here")} onClick={() => attempt(host.fork(forkSeq))} />
        )}
      </span>
    </div>
  );
}

export function Notice({ text, undo }: { text: string; undo?: Undo }): ReactNode {
  const runUndo = (): void =>
    attempt(undo?.of === "restore" ? host.rewind(undo.seq, t("Undo the restore?"), undo.scope) : host.run("takeBack"));
  return (
    <p className="notice">
      <WithCode text={text} />{" "}
      {undo && (
        <button className="link" onClick={runUndo}>
          {t("Undo")}
        </button>
      )}
    </p>
  );
}

export function CheckpointRow({ seq, label }: { seq: number; label: string }): ReactNode {
  return (
    <p className="notice">
      {t("Checkpoint “{0}”.", label)}{" "}
      <button className="link" onClick={() => attempt(host.rewind(seq, t("Go back to “{0}”?", label)))}>
        {t("Restore")}
      </button>
    </p>
  );
}

export function Reasoning({ text, isStreaming }: { text: string; isStreaming?: boolean }): ReactNode {
  return (
    <Collapsible icon={isStreaming ? "loading" : "lightbulb"} label={isStreaming ? t("Thinking…") : t("Reasoning")}>
      <Markdown text={text} isStreaming={isStreaming} />
    </Collapsible>
  );
}

export function CompactionRow({
  compaction: { summary, tokensBefore, tokensAfter },
}: {
  compaction: Compaction;
}): ReactNode {
  return (
    <Collapsible
      icon="fold"
      label={t("Compacted: {0} to {1} tokens", shortNumber(tokensBefore), shortNumber(tokensAfter))}
    >
      <Markdown text={summary} />
    </Collapsible>
  );
}

export function MailRow({ message: { from, outcome, text } }: { message: Message }): ReactNode {
  const name = revealHidden(from?.name ?? "Tiller");
  return (
    <Collapsible
      icon={outcome ? "bell" : "mail"}
      label={outcome ? `${name}: ${outcome.toLowerCase()}` : t("From {0}", name)}
      startsOpen={!outcome}
    >
      <Markdown text={text} />
    </Collapsible>
  );
}

export function MemoriesRow({ memories }: { memories: { path: string; title: string }[] }): ReactNode {
  return (
    <Collapsible icon="bookmark" label={tCount(memories.length, "Used {0} memory", "Used {0} memories")}>
      <ul className="memories">
        {memories.map(({ path, title }) => (
          <li key={path}>
            <button className="link" title={path} onClick={() => attempt(host.openFile(path))}>
              {title}
            </button>
          </li>
        ))}
      </ul>
    </Collapsible>
  );
}

export function CheckRow({ check: { passed, judged, output } }: { check: GoalCheck }): ReactNode {
  const passedLabel = judged ? t("A model judged the goal met") : t("The check passed");
  const failedLabel = judged ? t("A model judged the goal not met") : t("The check failed");
  return (
    <Collapsible icon={passed ? "pass" : "error"} label={passed ? passedLabel : failedLabel}>
      <div className="output from-end" tabIndex={0}>
        <pre>{output || t("No output.")}</pre>
      </div>
    </Collapsible>
  );
}

function Collapsible({
  icon,
  label,
  startsOpen = false,
  children,
}: {
  icon: string;
  label: string;
  startsOpen?: boolean;
  children: ReactNode;
}): ReactNode {
  const [isOpen, setOpen] = useState(useContext(IsFound) || startsOpen);
  return (
    <div className="step folded">
      <button className="step-toggle row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={icon} />
        <span className="clipped">{label}</span>
        <Icon name="chevron-right" />
      </button>
      {isOpen && children}
    </div>
  );
}

const FIXED_BY_SETUP: ErrorKind[] = ["noModel", "missingKey", "authentication", "unreachable", "unknownModel"];

function PauseRow({ error, isLast }: { error: ProblemData; isLast: boolean }): ReactNode {
  const sessionId = useChat(({ view }) => (view?.state.spendPause ? view.state.sessionId : undefined));
  const [isResuming, setResuming] = useState(false);
  function resume(): void {
    setResuming(true);
    attempt(host.request("spend/resume", { sessionId }).finally(() => setResuming(false)));
  }
  return (
    <Problem severity="warning" message={error.message}>
      {isLast && sessionId && (
        <>
          <button className="primary" disabled={isResuming} onClick={resume}>
            {t("Resume")}
          </button>
          <button onClick={() => attempt(host.run("openSettings"))}>{t("Open settings")}</button>
        </>
      )}
    </Problem>
  );
}

/** An agent's transcript offers no retry, because only its parent can give it work. */
export function RetryButton(): ReactNode {
  const sessionId = useChat(({ view }) => view && canRetry(view.state) && !view.state.lineage && view.state.sessionId);
  const [isRetrying, setRetrying] = useState(false);
  if (!sessionId) return null;
  const retry = (): void => {
    setRetrying(true);
    const retrying = host.request("turn/retry", { sessionId });
    attempt(retrying.then(recoverFocus).finally(() => setRetrying(false)));
  };
  return (
    <button className="retry" disabled={isRetrying} onClick={retry}>
      {t("Retry")}
    </button>
  );
}

export function Failure({ error, isLast }: { error: ProblemData; isLast: boolean }): ReactNode {
  const isAgent = useChat(({ view }) => Boolean(view?.state.lineage));
  if (error.pause) return <PauseRow error={error} isLast={isLast && !isAgent} />;
  return (
    <Problem message={error.message}>
      {isLast && (
        <>
          <RetryButton />
          {FIXED_BY_SETUP.includes(error.kind) && (
            <button onClick={() => setChat({ isSettingUp: true })}>{t("Set up a model")}</button>
          )}
          {error.kind === "missingWorkspace" && (
            <button onClick={() => setChat({ isSettingUp: "workspace" })}>{t("Enter a workspace ID")}</button>
          )}
          {error.kind === "contextOverflow" && (
            <button onClick={() => attempt(host.openSession())}>{t("New chat")}</button>
          )}
          {["spendCap", "invalidSettings"].includes(error.kind) && (
            <button onClick={() => attempt(host.run("openSettings"))}>{t("Open settings")}</button>
          )}
          {error.kind === "storeDamaged" && (
            <button onClick={() => attempt(host.run("recoverStore"))}>{t("Recover…")}</button>
          )}
          {error.kind === "internal" && <button onClick={() => attempt(host.run("showLog"))}>{t("Show log")}</button>}
        </>
      )}
    </Problem>
  );
}
