import { createRoot } from "react-dom/client";
import { App } from "./app";
import { host, onHostMessage } from "./host";
import { attempt, receive } from "./store";
import "./styles/index.css";

onHostMessage(receive);
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
attempt(host.ready());
