import { createRoot } from "react-dom/client";
import { ErrorBoundary } from "../../page/webview/error-boundary";
import { listenToHost } from "../../page/webview/host";
import { App } from "./app";
import { BoardView } from "./board/board-view";
import { host } from "./host";
import { ReaderView } from "./reader-view";
import { reportFocus } from "./report-focus";
import { attempt, receive, setChat } from "./store";
import "./styles/index.css";

const root = document.getElementById("root") as HTMLElement;
const Page = { reader: ReaderView, board: BoardView }[root.dataset.page ?? ""] ?? App;

listenToHost(receive);
window.addEventListener("focus", reportFocus);
createRoot(root).render(
  <ErrorBoundary>
    <Page />
  </ErrorBoundary>,
);
attempt(host.ready().then(() => setChat({ isLoaded: true })));
