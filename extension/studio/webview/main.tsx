import { createRoot } from "react-dom/client";
import { listenToHost } from "../../page/webview/host";
import type { ExtensionMessage } from "../messages";
import { load, openWanted, refresh } from "./actions";
import { App } from "./app";
import { validateAfterChanges } from "./validation";
import { listenForShortcuts } from "./shortcuts";
import { SourcePage } from "./source/source-form";
import { attempt, setPage } from "./store";
import "./styles.css";

const element = document.getElementById("root") as HTMLElement;
const root = createRoot(element);

// The form of a trigger source shares this bundle, because it is made of the same fields.
if (element.dataset.page === "source") {
  listenToHost(() => undefined);
  root.render(<SourcePage />);
} else {
  listenToHost((message: ExtensionMessage) => {
    if (message.type === "run") setPage({ run: message.run });
    else attempt(message.type === "stale" ? refresh() : openWanted(message.wanted));
  });
  validateAfterChanges();
  listenForShortcuts();
  root.render(<App />);
  attempt(load());
}
