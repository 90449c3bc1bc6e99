// Rows for messages that come from neither the user nor an agent: triggers, the Watchdog and initiative.

import { useState, type ReactNode } from "react";
import type { Share } from "../../../../shared/features/initiative/protocol";
import type { WatchdogFinding } from "../../../../shared/features/watchdog/protocol";
import type { Message } from "../../../../shared/protocol/turn";
import { revealHidden, startOf } from "../../../../shared/state/wording";
import { fileNameOf, Icon } from "../../../page/webview/controls";
import { t, translateMessage } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, useChat } from "../store";
import { Markdown } from "./markdown";

const SHORT = { characters: 400, lines: 6 };

const SIGNALS: Record<WatchdogFinding["signal"], string> = {
  repetition: t("It repeated itself."),
  silence: t("It showed no activity."),
  drift: t("It drifted from its task."),
  daemon: t("It had stopped answering."),
  request: t("You asked the Watchdog to."),
};

const ACTIONS: Record<WatchdogFinding["action"], (subject: string) => string> = {
  nudged: (subject) => t("The Watchdog nudged {0}", subject),
  restarted: (subject) => t("The Watchdog restarted {0}", subject),
  paused: (subject) => t("The Watchdog paused {0}", subject),
  stopped: (subject) => t("The Watchdog stopped {0}", subject),
  resumed: (subject) => t("The Watchdog resumed {0}", subject),
};

/** A trigger's text is untrusted, so it is never rendered as Markdown. */
export function TriggerRow({ message: { from, triggers = 1, text } }: { message: Message }): ReactNode {
  const isLong = text.length > SHORT.characters || text.split("\n").length > SHORT.lines;
  const [isOpen, setOpen] = useState(false);
  const source = revealHidden(from?.name ?? "");
  const heading =
    triggers > 1 ? t("{0} triggers from {1}", triggers.toLocaleString("en-US"), source) : t("Trigger from {0}", source);
  return (
    <ExternalRow kind="trigger" icon="zap" heading={heading}>
      {from && from.id !== from.name && <small>{revealHidden(from.id)}</small>}
      <pre tabIndex={isOpen ? 0 : undefined}>
        {revealHidden(isLong && !isOpen ? startOf(text) : text.replaceAll("\r\n", "\n"))}
      </pre>
      {isLong && (
        <button className="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? t("Show less") : t("Show all")}
        </button>
      )}
    </ExternalRow>
  );
}

export function WatchdogMessage({ message: { text } }: { message: Message }): ReactNode {
  return (
    <ExternalRow kind="watchdog" icon="eye" heading={t("From the Watchdog")}>
      <p>{translateMessage(text)}</p>
    </ExternalRow>
  );
}

export function FindingRow({ finding }: { finding: WatchdogFinding }): ReactNode {
  const { sessionId, title, signal, action, detail } = finding;
  const isHere = useChat(({ view }) => view?.state.sessionId === sessionId);
  // The Watchdog's message follows as its own row, with the same information.
  if (isHere && (action === "nudged" || action === "resumed")) return null;
  const sessionName = isHere ? t("this session") : `“${revealHidden(title)}”`;
  const subject = sessionId ? sessionName : t("Tiller's server");
  return (
    <ExternalRow kind="watchdog" icon="eye" heading={ACTIONS[action](subject)}>
      <p>{(signal !== "request" && translateMessage(detail)) || SIGNALS[signal]}</p>
      {sessionId && !isHere && (
        <button className="link" onClick={() => attempt(host.openSession(sessionId))}>
          {t("Open")}
        </button>
      )}
    </ExternalRow>
  );
}

export function ShareRow({ share: { project, shareId: suggestionId, isQuestion, text } }: { share: Share }): ReactNode {
  const name = revealHidden(fileNameOf(project));
  const heading = isQuestion ? t("Tiller asks about {0}", name) : t("Tiller has news about {0}", name);
  return (
    <ExternalRow kind="initiative" icon={isQuestion ? "question" : "lightbulb"} heading={heading}>
      <Markdown text={text} />
      <button className="link" onClick={() => attempt(host.run("openSuggestion", { project, suggestionId }))}>
        {t("Respond…")}
      </button>
    </ExternalRow>
  );
}

interface ExternalRowProps {
  kind: "trigger" | "watchdog" | "initiative";
  icon: string;
  heading: string;
  children: ReactNode;
}

function ExternalRow({ kind, icon, heading, children }: ExternalRowProps): ReactNode {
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
