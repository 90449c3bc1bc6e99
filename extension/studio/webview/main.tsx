import { createRoot } from "react-dom/client";
import { preview, refresh } from "./actions";
import { App } from "./app";
import { checkAfterChanges } from "./checking";
import { host, onNews } from "./host";
import { listenForShortcuts } from "./shortcuts";
import { attempt, setPage } from "./store";
import "./styles.css";

async function start(): Promise<void> {
  const { cwd, draft = null, run = null, proposal } = await host.ready();
  setPage({ cwd, draft, run });
  await refresh();
  if (proposal) await preview(proposal);
}

onNews((news) => {
  if (news.type === "run") setPage({ run: news.run });
  else attempt(news.type === "stale" ? refresh() : preview(news.proposal));
});
checkAfterChanges();
listenForShortcuts();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
attempt(start());
