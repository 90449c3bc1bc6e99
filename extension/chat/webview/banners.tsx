import type { ReactNode } from "react";
import { Icon } from "../../page/webview/controls";
import { Problem } from "../../page/webview/problem";
import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, setChat, useChat } from "./store";

/** Shows problems that are not part of the conversation, such as a lost connection or invalid settings. */
export function Banners(): ReactNode {
  const server = useChat(({ server }) => server);
  const warnings = useChat(({ warnings }) => warnings);
  const isUnreachable = useChat(({ isUnreachable }) => isUnreachable);
  const needsTrust = useChat(({ needsTrust }) => needsTrust);
  const error = useChat(({ error }) => error);
  return (
    <>
      {server.kind === "connecting" && (
        <p className="activity">
          <Icon name="loading" /> {server.note ?? t("Starting the server…")}
        </p>
      )}
      {server.kind === "down" && (
        <Problem message={server.reason}>
          {server.isStoreDamaged && <button onClick={() => attempt(host.run("recoverStore"))}>{t("Recover…")}</button>}
          <button onClick={() => attempt(host.reconnect())}>{t("Try again")}</button>
          <button onClick={() => attempt(host.run("showLog"))}>{t("Show log")}</button>
        </Problem>
      )}
      {warnings.length > 0 && (
        <Problem severity="warning" message={warnings.join("\n")} onDismiss={() => setChat({ warnings: [] })}>
          {!isUnreachable && <button onClick={() => attempt(host.run("openSettings"))}>{t("Open settings")}</button>}
        </Problem>
      )}
      {needsTrust && (
        <Problem
          severity="warning"
          message={t("This folder's allow rules, hooks, setup and MCP servers are off until you trust it.")}
          onDismiss={() => setChat({ needsTrust: false })}
        >
          <button onClick={() => attempt(host.run("trustFolder"))}>{t("Trust this folder")}</button>
        </Problem>
      )}
      {error && <Problem message={error} onDismiss={() => setChat({ error: null })} />}
    </>
  );
}
