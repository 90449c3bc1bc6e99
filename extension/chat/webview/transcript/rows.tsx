import { useState, type ReactNode } from "react";
import type { Compaction } from "../../../../shared/protocol/context";
import type { ErrorKind, Problem as ProblemData } from "../../../../shared/protocol/errors";
import type { GoalCheck } from "../../../../shared/protocol/goal";
import type { Message } from "../../../../shared/protocol/turn";
import type { Undo } from "../../../../shared/state/transcript";
import { canBranch } from "../../../../shared/state/view";
import { revealHidden, shortNumber } from "../../../../shared/state/wording";
import { Problem } from "../banners";
import { Icon, IconButton } from "../controls";
import { host } from "../host";
import { attempt, setChat, useChat } from "../store";
import { Markdown } from "./markdown";

export function Reply({ text, forkSeq }: { text: string; forkSeq?: number }): ReactNode {
  const canFork = useChat(({ view }) => view && canBranch(view.state));
  if (!forkSeq || !canFork) return <Markdown text={text} />;
  return (
    <div className="reply">
      <Markdown text={text} />
      <span className="actions">
        <IconButton icon="repo-forked" label="Fork from here" onClick={() => attempt(host.fork(forkSeq))} />
      </span>
    </div>
  );
}

export function Notice({ text, undo }: { text: string; undo?: Undo }): ReactNode {
  const takeBack = (): void =>
    attempt(undo?.of === "restore" ? host.rewind(undo.seq, "Undo the restore?", undo.scope) : host.run("takeBack"));
  return (
    <p className="notice">
      {text}{" "}
      {undo && (
        <button className="link" onClick={takeBack}>
          Undo
        </button>
      )}
    </p>
  );
}

export function CheckpointRow({ seq, label }: { seq: number; label: string }): ReactNode {
  return (
    <p className="notice">
      Checkpoint “{label}”.{" "}
      <button className="link" onClick={() => attempt(host.rewind(seq, `Go back to “${label}”?`))}>
        Restore
      </button>
    </p>
  );
}

export function Reasoning({ text, isStreaming }: { text: string; isStreaming?: boolean }): ReactNode {
  return (
    <Folded icon={isStreaming ? "loading" : "lightbulb"} label={isStreaming ? "Thinking…" : "Reasoning"}>
      <Markdown text={text} isStreaming={isStreaming} />
    </Folded>
  );
}

export function CompactionRow({
  compaction: { summary, tokensBefore, tokensAfter },
}: {
  compaction: Compaction;
}): ReactNode {
  return (
    <Folded icon="fold" label={`Compacted: ${shortNumber(tokensBefore)} to ${shortNumber(tokensAfter)} tokens`}>
      <Markdown text={summary} />
    </Folded>
  );
}

export function MailRow({ message: { from, outcome, text } }: { message: Message }): ReactNode {
  const name = revealHidden(from?.name ?? "");
  return (
    <Folded
      icon={outcome ? "bell" : "mail"}
      label={outcome ? `${name}: ${outcome.toLowerCase()}` : `From ${name}`}
      startsOpen={!outcome}
    >
      <Markdown text={text} />
    </Folded>
  );
}

export function MemoriesRow({ memories }: { memories: { path: string; title: string }[] }): ReactNode {
  return (
    <Folded icon="bookmark" label={`Used ${memories.length} ${memories.length === 1 ? "memory" : "memories"}`}>
      <ul className="memories">
        {memories.map(({ path, title }) => (
          <li key={path}>
            <button className="link" title={path} onClick={() => attempt(host.openFile(path))}>
              {title}
            </button>
          </li>
        ))}
      </ul>
    </Folded>
  );
}

export function CheckRow({ check: { passed, judged, output } }: { check: GoalCheck }): ReactNode {
  const label = judged
    ? `A model judged the goal ${passed ? "met" : "not met"}`
    : `The check ${passed ? "passed" : "failed"}`;
  return (
    <Folded icon={passed ? "pass" : "error"} label={label}>
      <div className="output from-end" tabIndex={0}>
        <pre>{output || "No output."}</pre>
      </div>
    </Folded>
  );
}

function Folded({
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
  const [isOpen, setOpen] = useState(startsOpen);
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

export function Failure({ error, canRetry }: { error: ProblemData; canRetry: boolean }): ReactNode {
  // The message that failed is still in the conversation, so the model needs only a nudge.
  const retry = (): void =>
    attempt(host.send({ text: "Please continue.", mentions: [], withSelection: false, options: {} }));
  return (
    <Problem message={error.message}>
      {canRetry && (
        <>
          <button onClick={retry}>Retry</button>
          {FIXED_BY_SETUP.includes(error.kind) && (
            <button onClick={() => setChat({ isSettingUp: true })}>Set up a model</button>
          )}
          {error.kind === "contextOverflow" && <button onClick={() => attempt(host.run("newChat"))}>New chat</button>}
          {["spendCap", "invalidSettings"].includes(error.kind) && (
            <button onClick={() => attempt(host.run("openSettings"))}>Open settings</button>
          )}
          {error.kind === "internal" && <button onClick={() => attempt(host.run("showLog"))}>Show log</button>}
        </>
      )}
    </Problem>
  );
}
