import type { ReactNode } from "react";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { useNow } from "../use-now";
import { describeWait, LONG_WAIT_SECONDS, secondsSince } from "../waiting";
import type { Work } from "./use-connection";

export function Progress({ work }: { work: Work }): ReactNode {
  const seconds = secondsSince(work.startedAt, useNow(true));
  return (
    <p className="activity">
      <Icon name="loading" />
      <span>
        <span role="status">
          {work.kind === "signIn" ? t("Waiting for your browser…") : t("Waiting for the model…")}
        </span>{" "}
        {seconds > 0 && describeWait(seconds)}
      </span>
      {seconds >= LONG_WAIT_SECONDS && (
        <button type="button" onClick={work.restart}>
          {t("Try again")}
        </button>
      )}
    </p>
  );
}
