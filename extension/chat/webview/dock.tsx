// The bars that stay visible above the composer while the transcript scrolls.

import type { ReactNode } from "react";
import type { Todo } from "../../../shared/protocol/todo";
import { Icon, IconButton } from "../../page/webview/controls";
import { t, tCount } from "../../page/webview/l10n";
import { nameOfPath } from "./composer/chips";
import { withdraw } from "./composer/message-draft";
import { host } from "./host";
import { attempt, useChat } from "./store";

const TODO_ICONS: Record<Todo["status"], string> = {
  pending: "circle-large",
  in_progress: "arrow-circle-right",
  completed: "pass",
};

const TODO_STATUSES: Record<Todo["status"], string> = {
  pending: t("pending"),
  in_progress: t("in progress"),
  completed: t("completed"),
};

export function Todos(): ReactNode {
  const todos = useChat(({ view }) => view?.state.todos);
  if (!todos?.length) return null;
  const done = todos.filter(({ status }) => status === "completed").length;
  return (
    <details className="todos">
      <summary className="row">
        <Icon name="chevron-right" />
        <span className="clipped">
          {todos.find(({ status }) => status === "in_progress")?.content ?? t("To-do list")}
        </span>
        <span className="muted">{t("{0} of {1} done", done, todos.length)}</span>
      </summary>
      <ul>
        {todos.map(({ content, status }, index) => (
          <li key={index} className={status}>
            <Icon name={TODO_ICONS[status]} />
            {content}
            <span className="visually-hidden">, {TODO_STATUSES[status]}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function AgentsBar(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  if (!state?.tasks.length) return null;
  const { sessionId, tasks } = state;
  return (
    <div className="changes-bar row">
      <span className="clipped" title={tasks.map(({ name }) => name).join(", ")}>
        {tCount(tasks.length, "{0} agent at work", "{0} agents at work")}
      </span>
      <button onClick={() => attempt(host.run("showAgents"))}>{t("Show")}</button>
      <IconButton
        icon="stop-circle"
        label={t("Stop the chat and its agents")}
        onClick={() => attempt(host.request("turn/cancel", { sessionId }))}
      />
    </div>
  );
}

/** Replaces the composer while an agent's transcript is shown. */
export function AgentFooter({ name }: { name: string }): ReactNode {
  return (
    <div className="changes-bar row">
      <span className="clipped">{t("Agent {0}", name)}</span>
      <IconButton icon="mail" label={t("Message this agent")} onClick={() => attempt(host.run("messageAgent"))} />
      <button className="primary" onClick={() => attempt(host.run("leaveAgent"))}>
        {t("Back to chat")}
      </button>
    </div>
  );
}

/** Lists the user's messages that the model has not received yet. */
export function Queue(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  const inbox = state?.inbox.filter(({ source }) => source === "user");
  if (!state || !inbox?.length || !(state.turn ?? state.inboxHeld)) return null;
  const { sessionId, inboxHeld, turn, wait } = state;
  return (
    <div className="queue">
      <ul aria-label={t("Queued messages")}>
        {inbox.map((message) => {
          const { messageId, text, attachments } = message;
          return (
            <li key={messageId} className="row">
              <span
                className="muted"
                title={inboxHeld ? t("Sent with your next message") : t("Sent after the current step")}
              >
                {inboxHeld ? t("Held") : t("Queued")}
              </span>
              <span className="clipped" title={text}>
                {text || attachments.map(({ path }) => nameOfPath(path)).join(", ")}
              </span>
              <IconButton
                icon="discard"
                label={t("Withdraw")}
                title={t("Withdraw to the message box")}
                onClick={() => attempt(withdraw(message))}
              />
            </li>
          );
        })}
      </ul>
      {inboxHeld && !turn && !wait && (
        <button onClick={() => attempt(host.request("message/sendHeld", { sessionId }))}>
          {inbox.length > 1 ? t("Send all now") : t("Send now")}
        </button>
      )}
    </div>
  );
}
