import { createRoot } from "react-dom/client";
import { listenToHost } from "../../page/webview/host";
import { ErrorBoundary } from "../../page/webview/error-boundary";
import { App } from "./app";
import { host } from "./host";
import { ReaderView } from "./reader-view";
import { attempt, receive, setChat } from "./store";
import "./styles/index.css";

const root = document.getElementById("root") as HTMLElement;

listenToHost(receive);
createRoot(root).render(<ErrorBoundary>{root.dataset.page === "reader" ? <ReaderView /> : <App />}</ErrorBoundary>);
attempt(host.ready().then(() => setChat({ isLoaded: true })));
