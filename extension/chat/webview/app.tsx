import type { ReactNode } from "react";
import { Announcer } from "./announcer";
import { BackgroundCommands } from "./background-commands";
import { Banners } from "./banners";
import { Composer } from "./composer/composer";
import { ChangesBar, CommentsBar, Queue, Todos } from "./dock";
import { SetupForm } from "./setup-form";
import { StatusLine } from "./status-line";
import { useChat } from "./store";
import { Transcript } from "./transcript/transcript";
import { Welcome } from "./welcome";

export function App(): ReactNode {
  const sessionId = useChat(({ view }) => view && view.state.sessionId);
  const isSettingUp = useChat(
    ({ isSettingUp, view, models }) => isSettingUp || (view === null && models?.ready === false),
  );
  const isReadOnly = useChat(({ view }) => view?.state.kind === "subagent");
  const isKnown = useChat(({ models, warnings }) => Boolean(models ?? warnings.length));

  return (
    <>
      <main>
        {isSettingUp ? (
          <SetupForm />
        ) : sessionId ? (
          <Transcript key={sessionId} />
        ) : (
          sessionId === null && isKnown && <Welcome />
        )}
      </main>
      <footer>
        <Banners />
        {/* Hidden and not removed, so that a draft survives the set-up. */}
        <div className="dock" hidden={isSettingUp}>
          <Todos />
          <BackgroundCommands />
          <ChangesBar />
          <CommentsBar />
          <Queue />
          {isReadOnly ? <p className="notice">An agent's sub-session can only be read.</p> : <Composer />}
          <StatusLine />
        </div>
        <Announcer />
      </footer>
    </>
  );
}
