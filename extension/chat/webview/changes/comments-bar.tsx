import type { ReactNode } from "react";
import { t, tCount } from "../../../page/webview/l10n";
import { useChat } from "../store";
import { run } from "./run";

export function CommentsBar(): ReactNode {
  const waiting = useChat(({ view }) => view?.state.comments.length);
  const sessionId = useChat(({ view }) => view?.state.sessionId);
  if (!waiting || !sessionId) return null;
  return (
    <div className="changes-bar row">
      <span className="clipped">{tCount(waiting, "{0} comment", "{0} comments")}</span>
      <button className="primary" onClick={() => run({ sessionId }, "sendComments")}>
        {t("Send to Tiller")}
      </button>
    </div>
  );
}
