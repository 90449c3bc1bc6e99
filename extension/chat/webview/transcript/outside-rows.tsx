// What reaches a session from neither the user nor an agent: triggers, the Watchdog, and Tiller's own initiative.

import { useState, type ReactNode } from "react";
import type { Share } from "../../../../shared/features/initiative/protocol";
import type { WatchdogFinding } from "../../../../shared/features/watchdog/protocol";
import type { Message } from "../../../../shared/protocol/turn";
import { revealHidden, startOf } from "../../../../shared/state/wording";
import { fileNameOf, Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/words";
import { host } from "../host";
import { attempt, useChat } from "../store";
import { Markdown } from "./markdown";

const SHORT = { characters: 400, lines: 6 };

const SIGNALS: Record<WatchdogFinding["signal"], string> = {
  repetition: t("It repeated itself."),
  silence: t("It showed no sign of life."),
  drift: t("It drifted from its task."),
  daemon: t("It had stopped answering."),
};

const ACTIONS: Record<WatchdogFinding["action"], (whom: string) => string> = {
  nudged: (whom) => t("The Watchdog nudged {0}", whom),
  restarted: (whom) => t("The Watchdog restarted {0}", whom),
  paused: (whom) => t("The Watchdog paused {0}", whom),
};

/** Anyone may have written a trigger, so its text is never Markdown. */
export function TriggerRow({ message: { from, triggers = 1, text } }: { message: Message }): ReactNode {
  const isLong = text.length > SHORT.characters || text.split("\n").length > SHORT.lines;
  const [isOpen, setOpen] = useState(false);
  const source = revealHidden(from?.name ?? "");
  const heading =
    triggers > 1 ? t("{0} triggers from {1}", triggers.toLocaleString("en-US"), source) : t("Trigger from {0}", source);
  return (
    <Outside kind="trigger" icon="zap" heading={heading}>
      {from && from.id !== from.name && <small>{revealHidden(from.id)}</small>}
      <pre tabIndex={isOpen ? 0 : undefined}>
        {revealHidden(isLong && !isOpen ? startOf(text) : text.replaceAll("\r\n", "\n"))}
      </pre>
      {isLong && (
        <button className="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? t("Show less") : t("Show all")}
        </button>
      )}
    </Outside>
  );
}

export function WatchdogMessage({ message: { text } }: { message: Message }): ReactNode {
  return (
    <Outside kind="watchdog" icon="eye" heading={t("From the Watchdog")}>
      <p>{text}</p>
    </Outside>
  );
}

export function FindingRow({ finding }: { finding: WatchdogFinding }): ReactNode {
  const { sessionId, title, signal, action, detail } = finding;
  const isHere = useChat(({ view }) => view?.state.sessionId === sessionId);
  if (isHere && action === "nudged") return null; // The nudge itself follows, and says the same.
  const whom = !sessionId ? t("Tiller's server") : isHere ? t("this session") : `“${revealHidden(title)}”`;
  return (
    <Outside kind="watchdog" icon="eye" heading={ACTIONS[action](whom)}>
      <p>{detail || SIGNALS[signal]}</p>
      {sessionId && !isHere && (
        <button className="link" onClick={() => attempt(host.openSession(sessionId))}>
          {t("Open")}
        </button>
      )}
    </Outside>
  );
}

export function ShareRow({ share: { project, isQuestion, text } }: { share: Share }): ReactNode {
  const name = revealHidden(fileNameOf(project));
  const heading = isQuestion ? t("Tiller asks about {0}", name) : t("Tiller has news about {0}", name);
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
