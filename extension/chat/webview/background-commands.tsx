import { useEffect, useState, type ReactNode } from "react";
import type { BackgroundCommand } from "../../../shared/protocol/background";
import { messageOf } from "../../../shared/protocol/errors";
import { revealHidden } from "../../../shared/state/wording";
import { Icon, IconButton } from "../../page/webview/controls";
import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, useChat } from "./store";

const REFRESH_MS = 1000;

export function BackgroundCommands(): ReactNode {
  const sessionId = useChat(({ view }) => view?.state.sessionId);
  const commands = useChat(({ view }) => view?.state.background);
  if (!sessionId || !commands?.length) return null;
  return (
    <ul className="background" aria-label={t("Background commands")}>
      {commands.map((command) => (
        <Command key={command.callId} sessionId={sessionId} {...command} />
      ))}
    </ul>
  );
}

function Command({ sessionId, callId, command }: BackgroundCommand & { sessionId: string }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const [output, setOutput] = useState("");

  useEffect(() => {
    if (!isOpen) return undefined;
    const read = (): void =>
      void host
        .request("background/read", { sessionId, callId })
        .then((latest) => latest.output, messageOf)
        .then(setOutput);
    const timer = setInterval(read, REFRESH_MS);
    read();
    return () => clearInterval(timer);
  }, [isOpen, sessionId, callId]);

  return (
    <li className="step">
      <div className="row">
        <button className="step-toggle row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="server-process" />
          {t("Running")} <span className="clipped subject">{revealHidden(command)}</span>
        </button>
        <IconButton
          icon="stop-circle"
          label={t("Stop this command")}
          onClick={() => attempt(host.request("background/stop", { sessionId, callId }))}
        />
      </div>
      {isOpen && (
        <div className="output from-end" tabIndex={0}>
          <pre>{output || t("No output yet.")}</pre>
        </div>
      )}
    </li>
  );
}
