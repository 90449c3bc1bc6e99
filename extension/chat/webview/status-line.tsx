import type { ReactNode } from "react";
import type { SessionState } from "../../../shared/protocol/session";
import { Icon } from "./controls";
import { useChat } from "./store";

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });

/** Where the session works, and what it has used. */
export function StatusLine(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  if (!state) return null;
  const { worktree, workDir, usage } = state;
  const tokens = usage.inputTokens + usage.outputTokens;
  return (
    <div className="status-line row">
      <Icon name={worktree ? "git-branch" : "folder"} />
      <span className="clipped" title={workDir}>
        {worktree?.branch ?? "In place"}
      </span>
      {tokens > 0 && (
        <span title={detailsOf(state)}>
          {compact.format(tokens)} tokens · {costOf(usage.costUsd)}
        </span>
      )}
    </div>
  );
}

function costOf(usd: number | null): string {
  return usd === null ? "cost unknown" : `$${usd.toFixed(usd < 1 ? 3 : 2)}`;
}

function detailsOf({ usage, context }: SessionState): string {
  const exact = (amount: number): string => amount.toLocaleString("en-US");
  return [
    `Input: ${exact(usage.inputTokens)}, of which ${exact(usage.cacheReadTokens)} from the cache`,
    `Output: ${exact(usage.outputTokens)}`,
    `Context: ${exact(context.tokens)}${context.window ? ` of ${exact(context.window)}` : ""}`,
  ].join("\n");
}
