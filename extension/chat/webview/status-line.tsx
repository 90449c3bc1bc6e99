import type { ReactNode } from "react";
import type { SessionState } from "../../../shared/protocol/session";
import { isCoordinator } from "../../../shared/state/view";
import { describeCost, shortNumber } from "../../../shared/state/wording";
import { fileNameOf, Icon } from "../../page/webview/controls";
import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, sendCommand, useChat } from "./store";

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
          {state.kind === "dispatch" ? fileNameOf(project) : t("All projects")}
        </span>
      ) : (
        <button
          className="row place"
          title={t("Open a terminal in {0}", workDir)}
          onClick={() => attempt(host.run("openTerminal"))}
        >
          <Icon name={worktree ? "git-branch" : "folder"} />
          <span className="clipped">
            {worktree?.branch ?? (workDir === project ? t("In place") : t("In {0}", fileNameOf(workDir)))}
          </span>
        </button>
      )}
      {tokens > 0 && (
        <>
          <span>
            {t("{0} tokens", shortNumber(tokens))} · {describeCost(usage.costUsd, usage.isEstimate)}
          </span>
          <button className="row usage" onClick={() => attempt(sendCommand("/context"))}>
            {context.tokens > 0 && context.window && <meter value={context.tokens} max={context.window} aria-hidden />}
            {describeContext(context)}
          </button>
          <span>{t("{0} cached", percent.format(usage.cacheReadTokens / (usage.inputTokens || 1)))}</span>
        </>
      )}
    </div>
  );
}

/** Empty after a fork or a rewind, until the next reply reports the context's size. */
function describeContext({ tokens, window, isWindowEstimate }: SessionState["context"]): string {
  if (!tokens) return "";
  if (!window) return t("{0} in context", shortNumber(tokens));
  return t("{0} of context", `${isWindowEstimate ? "≈" : ""}${percent.format(tokens / window)}`);
}

function detailsOf({ usage, context }: SessionState): string {
  const exact = (amount: number): string => amount.toLocaleString("en-US");
  return [
    t("Input: {0}, of which {1} from the cache", exact(usage.inputTokens), exact(usage.cacheReadTokens)),
    t("Output: {0}", exact(usage.outputTokens)),
    t(
      "Context: {0}",
      context.window ? t("{0} of {1}", exact(context.tokens), exact(context.window)) : exact(context.tokens),
    ),
    ...(usage.isEstimate || context.isWindowEstimate ? [t("≈ marks an estimate from a related model.")] : []),
  ].join("\n");
}
