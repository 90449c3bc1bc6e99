import type { ReactNode } from "react";
import type { SessionView } from "../../../shared/state/view";
import { useChat } from "./store";

/** Tells a screen reader what matters. A live transcript would read out every word as it streams. */
export function Announcer(): ReactNode {
  return (
    <div className="visually-hidden" role="status">
      {useChat(({ view }) => (view ? newsOf(view) : ""))}
    </div>
  );
}

function newsOf({ state: { kind, approvals, turn, lastTurnStatus } }: SessionView): string {
  if (approvals[0]) return `${kind === "router" ? "A worker" : "Tiller"} needs your approval.`;
  if (turn) return "Tiller is working.";
  return lastTurnStatus ? `Turn ${lastTurnStatus}.` : "";
}
