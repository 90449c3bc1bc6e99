// What reaches a session from neither the user nor an agent: triggers, the Watchdog, and Tiller's own initiative.

import { useState, type ReactNode } from "react";
import type { Share } from "../../../../shared/protocol/initiative";
import type { WatchdogFinding } from "../../../../shared/protocol/router";
import type { Message } from "../../../../shared/protocol/turn";
import { count, revealHidden, startOf } from "../../../../shared/state/wording";
import { fileNameOf, Icon } from "../controls";
import { host } from "../host";
import { attempt, useChat } from "../store";
import { Markdown } from "./markdown";

const SHORT = { characters: 400, lines: 6 };

const SIGNALS: Record<WatchdogFinding["signal"], string> = {
  repetition: "It repeated itself.",
  silence: "It showed no sign of life.",
  drift: "It drifted from its task.",
  daemon: "It had stopped answering.",
};

/** Anyone may have written a trigger, so its text is never Markdown. */
export function TriggerRow({ message: { from, triggers = 1, text } }: { message: Message }): ReactNode {
  const isLong = text.length > SHORT.characters || text.split("\n").length > SHORT.lines;
  const [isOpen, setOpen] = useState(false);
  const heading = `${triggers > 1 ? count(triggers, "trigger") : "Trigger"} from ${revealHidden(from?.name ?? "")}`;
  return (
    <Outside kind="trigger" icon="zap" heading={heading}>
      {from && from.id !== from.name && <small>{revealHidden(from.id)}</small>}
      <pre tabIndex={isOpen ? 0 : undefined}>
        {revealHidden(isLong && !isOpen ? startOf(text) : text.replaceAll("\r\n", "\n"))}
      </pre>
      {isLong && (
        <button className="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? "Show less" : "Show all"}
        </button>
      )}
    </Outside>
  );
}

export function WatchdogMessage({ message: { text } }: { message: Message }): ReactNode {
  return (
    <Outside kind="watchdog" icon="eye" heading="From the Watchdog">
      <p>{text}</p>
    </Outside>
  );
}

export function FindingRow({ finding }: { finding: WatchdogFinding }): ReactNode {
  const { sessionId, title, signal, action, detail } = finding;
  const isHere = useChat(({ view }) => view?.state.sessionId === sessionId);
  if (isHere && action === "nudged") return null; // The nudge itself follows, and says the same.
  const whom = !sessionId ? "Tiller's server" : isHere ? "this session" : `“${revealHidden(title)}”`;
  return (
    <Outside kind="watchdog" icon="eye" heading={`The Watchdog ${action} ${whom}`}>
      <p>{detail || SIGNALS[signal]}</p>
      {sessionId && !isHere && (
        <button className="link" onClick={() => attempt(host.openSession(sessionId))}>
          Open
        </button>
      )}
    </Outside>
  );
}

export function ShareRow({ share: { project, isQuestion, text } }: { share: Share }): ReactNode {
  const heading = `Tiller ${isQuestion ? "asks" : "has news"} about ${revealHidden(fileNameOf(project))}`;
  return (
    <Outside kind="initiative" icon={isQuestion ? "question" : "lightbulb"} heading={heading}>
      <Markdown text={text} />
    </Outside>
  );
}

interface OutsideProps {
  kind: "trigger" | "watchdog" | "initiative";
  icon: string;
  heading: string;
  children: ReactNode;
}

function Outside({ kind, icon, heading, children }: OutsideProps): ReactNode {
  return (
    <article className={`outside ${kind}`} aria-label={heading}>
      <header className="row">
        <Icon name={icon} />
        {heading}
      </header>
      {children}
    </article>
  );
}
