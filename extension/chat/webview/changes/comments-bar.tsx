import type { ReactNode } from "react";
import { t, tCount } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, useChat } from "../store";

export function CommentsBar(): ReactNode {
  const waiting = useChat(({ view }) => view?.state.comments.length);
  if (!waiting) return null;
  return (
    <div className="changes-bar row">
      <span className="clipped">{tCount(waiting, "{0} comment", "{0} comments")}</span>
      <button className="primary" onClick={() => attempt(host.run("sendComments"))}>
        {t("Send to Tiller")}
      </button>
    </div>
  );
}
