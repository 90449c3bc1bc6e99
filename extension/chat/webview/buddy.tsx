import { useState, type ReactNode } from "react";
import { Icon } from "../../page/webview/controls";
import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, useChat } from "./store";

export function BuddyBadge(): ReactNode {
  const buddy = useChat(({ buddy }) => buddy);
  const [isPetted, setPetted] = useState(false);
  if (!buddy || buddy.muted) return null;
  const pet = (): void => attempt(host.request("buddy/pet", {}).then(() => setPetted(true)));
  return (
    <button className="buddy row" aria-label={t("Pet {0}", buddy.name)} title={buddy.persona} onClick={pet}>
      <Icon name={isPetted ? "heart-filled" : "squirrel"} />
      {buddy.name}
    </button>
  );
}
