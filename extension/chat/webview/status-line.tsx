import type { ReactNode } from "react";
import type { SessionState } from "../../../shared/protocol/session";
import { isCoordinator } from "../../../shared/state/view";
import { describeCost, shortNumber } from "../../../shared/state/wording";
import { fileNameOf, Icon } from "./controls";
import { host } from "./host";
import { attempt, useChat } from "./store";

const percent = new Intl.NumberFormat("en-US", { style: "percent" });

/** Where the session works, and what it has used. */
export function StatusLine(): ReactNode {
  const state = useChat(({ view }) => view?.state);
  if (!state) return null;
  const { worktree, workDir, project, usage, context } = state;
  const tokens = usage.inputTokens + usage.outputTokens;
  return (
    <div className="status-line" title={tokens ? detailsOf(state) : undefined}>
      {isCoordinator(state) ? (
        <span className="row">
          <Icon name="folder-library" />
          {state.kind === "dispatch" ? fileNameOf(project) : "All projects"}
        </span>
      ) : (
        <button
          className="row place"
          title={`Open a terminal in ${workDir}`}
          onClick={() => attempt(host.run("openTerminal"))}
        >
          <Icon name={worktree ? "git-branch" : "folder"} />
          <span className="clipped">
            {worktree?.branch ?? (workDir === project ? "In place" : `In ${fileNameOf(workDir)}`)}
          </span>
        </button>
      )}
      {tokens > 0 && (
        <>
          <span>
            {shortNumber(tokens)} tokens · {describeCost(usage.costUsd)}
          </span>
          <span className="row">
            {context.window && <meter value={context.tokens} max={context.window} aria-hidden />}
            {context.window
              ? `${percent.format(context.tokens / context.window)} of context`
              : `${shortNumber(context.tokens)} in context`}
          </span>
          <span>{percent.format(usage.cacheReadTokens / (usage.inputTokens || 1))} cached</span>
        </>
      )}
    </div>
  );
}

function detailsOf({ usage, context }: SessionState): string {
  const exact = (amount: number): string => amount.toLocaleString("en-US");
  return [
    `Input: ${exact(usage.inputTokens)}, of which ${exact(usage.cacheReadTokens)} from the cache`,
    `Output: ${exact(usage.outputTokens)}`,
    `Context: ${exact(context.tokens)}${context.window ? ` of ${exact(context.window)}` : ""}`,
  ].join("\n");
}
