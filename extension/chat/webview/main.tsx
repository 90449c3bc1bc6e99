import { createRoot } from "react-dom/client";
import { ErrorBoundary } from "../../page/webview/error-boundary";
import { listenToHost } from "../../page/webview/host";
import type { ExtensionMessage } from "../messages";
import { App } from "./app";
import { BoardView } from "./board/board-view";
import { attach } from "./composer/message-draft";
import { reloadDrafts, saveDrafts } from "./drafts";
import { host } from "./host";
import { onKeyDown } from "./keys";
import { ReaderView } from "./reader-view";
import { reportFocus } from "./report-focus";
import { attempt, receive, setChat } from "./store";
import "./styles/index.css";

const root = document.getElementById("root") as HTMLElement;
const Page = { reader: ReaderView, board: BoardView }[root.dataset.page ?? ""] ?? App;

listenToHost((message: ExtensionMessage) => {
  receive(message);
  if (message.type === "session" && (!message.update || message.update.type === "snapshot")) reloadDrafts();
  if (message.type === "intent" && typeof message.intent === "object") attempt(attach(message.intent.attach));
});
document.addEventListener("keydown", onKeyDown);
window.addEventListener("blur", saveDrafts);
window.addEventListener("focus", reportFocus);
createRoot(root).render(
  <ErrorBoundary>
    <Page />
  </ErrorBoundary>,
);
attempt(host.ready().then(() => setChat({ isLoaded: true })));
