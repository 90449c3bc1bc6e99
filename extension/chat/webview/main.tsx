import { createRoot } from "react-dom/client";
import { App } from "./app";
import { host, onHostMessage } from "./host";
import { ReadingPage } from "./reading-page";
import { attempt, receive } from "./store";
import "./styles/index.css";

const root = document.getElementById("root") as HTMLElement;

onHostMessage(receive);
createRoot(root).render(root.dataset.page === "reader" ? <ReadingPage /> : <App />);
attempt(host.ready());
