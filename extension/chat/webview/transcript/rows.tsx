import { useState, type ReactNode } from "react";
import type { Compaction } from "../../../../shared/protocol/context";
import type { ErrorKind, Problem as ProblemData } from "../../../../shared/protocol/errors";
import type { Message } from "../../../../shared/protocol/turn";
import { shortNumber } from "../../../../shared/state/wording";
import { Problem } from "../banners";
import { fileNameOf, Icon } from "../controls";
import { host } from "../host";
import { attempt, setChat } from "../store";
import { Markdown } from "./markdown";
import { StoredImage } from "./stored-image";

export function UserMessage({ message: { text, attachments } }: { message: Message }): ReactNode {
  return (
    <article className="user-message" aria-label="You">
      <p>{text}</p>
      {attachments.map((attached, index) => (
        <Attached key={index} {...attached} />
      ))}
    </article>
  );
}

function Attached({ path, lines, text, image, isRefused }: Message["attachments"][number]): ReactNode {
  if (image) return <StoredImage image={image} label={path} />;
  if (isRefused)
    return (
      <small className="refused">
        {fileNameOf(path)} {text}
      </small>
    );
  if (path.startsWith("@"))
    return (
      <span className="chip" title={text.slice(0, 1000)}>
        {path}
      </span>
    );
  return (
    <button className="chip" title={path} onClick={() => attempt(host.openFile(path, parseInt(lines ?? "1")))}>
      <Icon name={lines ? "list-selection" : "file"} />
      <span className="clipped">{[fileNameOf(path), lines].filter(Boolean).join(":")}</span>
    </button>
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

function Folded({ icon, label, children }: { icon: string; label: string; children: ReactNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div className="step folded">
      <button className="step-toggle row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={icon} />
        {label}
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
