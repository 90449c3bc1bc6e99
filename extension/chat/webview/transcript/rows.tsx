import { useState, type ReactNode } from "react";
import type { ErrorKind, Problem as ProblemData } from "../../../../shared/protocol/errors";
import type { Message } from "../../../../shared/protocol/turn";
import { Problem } from "../banners";
import { fileNameOf, Icon } from "../controls";
import { host } from "../host";
import { attempt, setChat } from "../store";
import { Markdown } from "./markdown";

export function UserMessage({ message: { text, attachments } }: { message: Message }): ReactNode {
  return (
    <article className="user-message" aria-label="You">
      <p>{text}</p>
      {attachments.map(({ path, lines }, index) => (
        <button
          key={index}
          className="chip"
          title={path}
          onClick={() => attempt(host.openFile(path, parseInt(lines ?? "1")))}
        >
          <Icon name={lines ? "list-selection" : "file"} />
          <span className="clipped">{[fileNameOf(path), lines].filter(Boolean).join(":")}</span>
        </button>
      ))}
    </article>
  );
}

export function Reasoning({ text, isStreaming }: { text: string; isStreaming?: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div className="step reasoning">
      <button className="step-toggle row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name={isStreaming ? "loading" : "lightbulb"} />
        {isStreaming ? "Thinking…" : "Reasoning"}
        <Icon name="chevron-right" />
      </button>
      {isOpen && <Markdown text={text} isStreaming={isStreaming} />}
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
          {error.kind === "internal" && <button onClick={() => attempt(host.run("showLog"))}>Show log</button>}
        </>
      )}
    </Problem>
  );
}
