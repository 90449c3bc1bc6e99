import { createRoot } from "react-dom/client";
import { listenToHost } from "../../page/webview/host";
import type { ExtensionMessage } from "../messages";
import { load, preview, refresh } from "./actions";
import { App } from "./app";
import { validateAfterChanges } from "./validation";
import { listenForShortcuts } from "./shortcuts";
import { attempt, setPage } from "./store";
import "./styles.css";

listenToHost((message: ExtensionMessage) => {
  if (message.type === "run") setPage({ run: message.run });
  else attempt(message.type === "stale" ? refresh() : preview(message.proposal));
});
validateAfterChanges();
listenForShortcuts();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
attempt(load());
