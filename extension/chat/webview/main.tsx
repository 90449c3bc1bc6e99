import { createRoot } from "react-dom/client";
import { listenToHost } from "../../page/webview/host";
import { SafetyNet } from "../../page/webview/error-boundary";
import { App } from "./app";
import { host } from "./host";
import { ReadingPage } from "./reading-page";
import { attempt, receive, setChat } from "./store";
import "./styles/index.css";

const root = document.getElementById("root") as HTMLElement;

listenToHost(receive);
createRoot(root).render(<SafetyNet>{root.dataset.page === "reader" ? <ReadingPage /> : <App />}</SafetyNet>);
attempt(host.ready().then(() => setChat({ isLoaded: true })));
