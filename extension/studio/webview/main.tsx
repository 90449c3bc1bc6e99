import { createRoot } from "react-dom/client";
import { listenToHost } from "../../page/webview/host";
import type { News } from "../messages";
import { load, preview, refresh } from "./actions";
import { App } from "./app";
import { checkAfterChanges } from "./checking";
import { listenForShortcuts } from "./shortcuts";
import { attempt, setPage } from "./store";
import "./styles.css";

listenToHost((news: News) => {
  if (news.type === "run") setPage({ run: news.run });
  else attempt(news.type === "stale" ? refresh() : preview(news.proposal));
});
checkAfterChanges();
listenForShortcuts();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
attempt(load());
