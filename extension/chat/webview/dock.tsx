// What stays in sight above the composer while the transcript scrolls.

import type { ReactNode } from "react";
import type { Todo } from "../../../shared/protocol/events";
import { count } from "../../../shared/state/wording";
import { Icon, IconButton, LineCounts } from "./controls";
import { host } from "./host";
import { attempt, useChat } from "./store";

const TODO_ICONS: Record<Todo["status"], string> = {
  pending: "circle-large",
  in_progress: "arrow-circle-right",
  completed: "pass",
};

export function Todos(): ReactNode {
  const todos = useChat(({ view }) => view?.state.todos);
  if (!todos?.length) return null;
  const done = todos.filter(({ status }) => status === "completed").length;
  return (
    <details className="todos">
      <summary className="row">
        <Icon name="chevron-right" />
        <span className="clipped">{todos.find(({ status }) => status === "in_progress")?.content ?? "To-do list"}</span>
        <span className="muted">
          {done} of {todos.length} done
        </span>
      </summary>
      <ul>
        {todos.map(({ content, status }, index) => (
          <li key={index} className={status}>
            <Icon name={TODO_ICONS[status]} />
            {content}
            <span className="visually-hidden">, {status.replace("_", " ")}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function ChangesBar(): ReactNode {
  const changes = useChat(({ changes }) => changes);
  const isInPlace = useChat(({ view }) => !view?.state.worktree);
  if (!changes) return null;
  return (
    <div className="changes-bar row">
      <span className="clipped">
        {count(changes.files, "file")} {changes.isSince ? "since your comments" : <LineCounts {...changes} />}
      </span>
      <button className="primary" onClick={() => attempt(host.run("reviewChanges"))}>
        {changes.isSince ? "Show all" : "Review"}
      </button>
      {!changes.isSince && (
        <>
          <button onClick={() => attempt(host.run("applyAll"))}>{isInPlace ? "Keep all" : "Apply all"}</button>
          <IconButton
            icon="discard"
            label={isInPlace ? "Undo all" : "Discard all"}
            onClick={() => attempt(host.run("discardAll"))}
          />
        </>
      )}
    </div>
  );
}

export function CommentsBar(): ReactNode {
  const waiting = useChat(({ view }) => view?.state.comments.length);
  if (!waiting) return null;
  return (
    <div className="changes-bar row">
      <span className="clipped">{count(waiting, "comment")}</span>
      <button className="primary" onClick={() => attempt(host.run("sendComments"))}>
        Send to Tiller
      </button>
    </div>
  );
}

export function AgentsBar(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  if (!state?.tasks.length) return null;
  const { sessionId, tasks } = state;
  return (
    <div className="changes-bar row">
      <span className="clipped" title={tasks.map(({ name }) => name).join(", ")}>
        {count(tasks.length, "agent")} at work
      </span>
      <button onClick={() => attempt(host.run("showAgents"))}>Show</button>
      <IconButton
        icon="stop-circle"
        label="Stop the chat and its agents"
        onClick={() => attempt(host.request("turn/cancel", { sessionId }))}
      />
    </div>
  );
}

/** In the composer's place, while an agent's transcript is on show. */
export function AgentFooter({ name }: { name: string }): ReactNode {
  return (
    <div className="changes-bar row">
      <span className="clipped">Agent {name}</span>
      <IconButton icon="mail" label="Message this agent" onClick={() => attempt(host.run("messageAgent"))} />
      <button className="primary" onClick={() => attempt(host.run("leaveAgent"))}>
        Back to chat
      </button>
    </div>
  );
}

/** Messages that the model has not been sent. */
export function Queue(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  const inbox = state?.inbox.filter(({ source }) => source === "user");
  if (!state || !inbox?.length || !(state.turn ?? state.inboxHeld)) return null;
  const { sessionId, inboxHeld } = state;
  return (
    <ul className="queue" aria-label="Queued messages">
      {inbox.map(({ messageId, text }) => (
        <li key={messageId} className="row">
          <span className="muted" title={inboxHeld ? "Goes with your next message" : "Goes after the present step"}>
            {inboxHeld ? "Held" : "Queued"}
          </span>
          <span className="clipped" title={text}>
            {text}
          </span>
          <IconButton
            icon="close"
            label="Withdraw"
            onClick={() => attempt(host.request("message/withdraw", { sessionId, messageId }))}
          />
        </li>
      ))}
    </ul>
  );
}
