import type { ReactNode } from "react";
import { Announcer } from "./announcer";
import { BackgroundCommands } from "./background-commands";
import { Banners } from "./banners";
import { FoundChecks } from "./board/router-cards";
import { BuddyBadge } from "./buddy";
import { ChangesBar } from "./changes/changes-bar";
import { CommentsBar } from "./changes/comments-bar";
import { Composer } from "./composer/composer";
import { AgentFooter, AgentsBar, Queue, Todos } from "./dock";
import { GoalBar } from "./goal-bar";
import { History } from "./history/history";
import { RewindPage } from "./rewind/rewind-page";
import { SetupForm } from "./setup/setup-form";
import { StatusLine } from "./status-line";
import { useChat } from "./store";
import { BranchesBar } from "./top/branches-bar";
import { NeedsBar } from "./top/needs-bar";
import { Transcript } from "./transcript/transcript";
import { Introduction, INTRODUCTIONS, Welcome } from "./welcome";
import { Restrictions, TasksBar, WorkerBar, WorkerRequests } from "./workers";

export function App(): ReactNode {
  const sessionId = useChat(({ view }) => view && view.state.sessionId);
  const isBlank = useChat(
    ({ view }) =>
      view && INTRODUCTIONS[view.state.kind] && !view.items.length && !view.state.turn && view.events[0]?.seq === 1,
  );
  const isSettingUp = useChat(
    ({ isSettingUp, view, models }) =>
      Boolean(isSettingUp) || ((view === null || Boolean(isBlank)) && models?.ready === false),
  );
  const agentName = useChat(({ view }) => view?.state.lineage?.name);
  const isKnown = useChat(({ models, warnings }) => Boolean(models ?? warnings.length));
  const rewind = useChat(({ rewind }) => rewind);
  const isInHistory = useChat(({ isInHistory }) => isInHistory);
  const page = isInHistory ? <History /> : rewind && <RewindPage key={rewind.checkpointId} {...rewind} />;

  function content(): ReactNode {
    // The form starts with the provider that is in use, so it waits for the list.
    if (isSettingUp) return isKnown && <SetupForm />;
    if (isBlank) return <Introduction />;
    if (sessionId) return <Transcript key={sessionId} />;
    return sessionId === null && isKnown ? <Welcome /> : null;
  }

  return (
    <div className="chat">
      {page}
      <div className="conversation" inert={Boolean(page)}>
        <NeedsBar />
        {sessionId && <BranchesBar key={sessionId} sessionId={sessionId} />}
        <main>{content()}</main>
        <footer>
          {!page && <Banners />}
          {/* Hidden and not removed, so that a draft survives the set-up. */}
          <div className="dock" hidden={isSettingUp}>
            <BuddyBadge />
            <Restrictions />
            <FoundChecks />
            <WorkerRequests />
            <TasksBar />
            <WorkerBar />
            <GoalBar key={sessionId} />
            <Todos />
            <AgentsBar />
            <BackgroundCommands />
            <ChangesBar />
            <CommentsBar />
            <Queue />
            {agentName ? <AgentFooter name={agentName} /> : <Composer />}
            <StatusLine />
          </div>
          <Announcer />
        </footer>
      </div>
    </div>
  );
}
