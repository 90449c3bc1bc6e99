import { createRoot } from "react-dom/client";
import { App } from "./app";
import { listenToHost } from "./controls-host";
import { SafetyNet } from "./controls-safety-net";
import { host } from "./host";
import { ReadingPage } from "./reading-page";
import { attempt, receive, setChat } from "./store";
import "./styles/index.css";

const root = document.getElementById("root") as HTMLElement;

listenToHost(receive);
createRoot(root).render(<SafetyNet>{root.dataset.page === "reader" ? <ReadingPage /> : <App />}</SafetyNet>);
attempt(host.ready().then(() => setChat({ isLoaded: true })));
