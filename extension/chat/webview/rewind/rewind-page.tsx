import { useEffect, useState, type KeyboardEvent, type ReactNode } from "react";
import type { RestoreScope } from "../../../../shared/features/checkpoints/protocol";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { revealHidden } from "../../../../shared/state/wording";
import { Icon } from "../../../page/webview/controls";
import { t, tCount } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import type { RewindRequest } from "../../messages";
import { Banners } from "../banners";
import { returnRewound } from "../composer/message-draft";
import { host } from "../host";
import { attempt, useChat } from "../store";
import { FileChoices, Limits } from "./file-choices";

type Preview = Result<"checkpoint/preview">;

/** Shows what a rewind would do, with a tick for the conversation and one for each file. */
export function RewindPage({ checkpointId, question, offered }: RewindRequest): ReactNode {
  const sessionId = useChat(({ view }) => view?.state.sessionId ?? "");
  const isWorking = useChat(({ view }) => Boolean(view?.state.turn));
  const [preview, setPreview] = useState<Preview>();
  const [failures, setFailures] = useState<string[]>([]);
  const [isBusy, setBusy] = useState(false);
  const [wantsConversation, setWantsConversation] = useState(true);
  /** The user's own ticks. A file without one is restored, unless the user may have changed it themselves. */
  const [ticks, setTicks] = useState(new Map<string, boolean>());

  // A restore fails if a file has changed meanwhile, and the new preview then shows that.
  useEffect(() => {
    let isLatest = true;
    attempt(host.request("checkpoint/preview", { checkpointId }).then((loaded) => isLatest && setPreview(loaded)));
    return () => {
      isLatest = false;
    };
  }, [checkpointId, isWorking, failures]);

  const hasFiles = offered.some((scope) => scope !== "conversation");
  const hasConversation = offered.some((scope) => scope !== "files");
  const restorable = [
    ...(preview?.files ?? []).flatMap(({ path, conflict }) => (conflict ? [] : path)),
    ...(preview?.staged ?? []),
  ];
  const claimed = (preview?.unattributed ?? []).map(({ path }) => path).filter((path) => ticks.get(path));
  const paths = hasFiles ? [...new Set([...restorable.filter((path) => ticks.get(path) ?? true), ...claimed])] : [];
  const scope = scopeOf(hasConversation && wantsConversation, paths.length > 0, offered);

  async function restore(chosen: RestoreScope): Promise<void> {
    setBusy(true);
    try {
      if (claimed.length) await host.request("diff/claim", { sessionId, paths: claimed });
      await host.request("checkpoint/restore", { checkpointId, scope: chosen, paths, confirm: true });
      await host.closeRewind(chosen);
      // Only a plain rewind offers every scope. A resend and an undo have no message to give back.
      if (chosen !== "files" && offered.length === 3) attempt(returnRewound(checkpointId));
    } catch (error) {
      setFailures([...failures, messageOf(error)]);
    } finally {
      setBusy(false);
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Escape") return;
    // The same key would stop the chat's turn.
    event.stopPropagation();
    if (!isBusy) attempt(host.closeRewind());
  }

  const failure = failures.at(-1);
  return (
    <section className="overlay rewind" role="dialog" aria-label={t("Rewind")} onKeyDown={onKeyDown}>
      <h1>{revealHidden(question)}</h1>
      <div className="scrolling">
        {!preview && (
          <p className="activity">
            <Icon name="loading" /> {t("Working out what would change…")}
          </p>
        )}
        {preview && hasConversation && (
          <label className="tick">
            <input
              type="checkbox"
              checked={wantsConversation}
              disabled={!offered.includes("files")}
              onChange={({ target }) => setWantsConversation(target.checked)}
            />
            <span>
              {t("The conversation")}
              <small>
                {preview.messages
                  ? tCount(
                      preview.messages,
                      "{0} message and its reply become a branch.",
                      "{0} messages and their replies become a branch.",
                    )
                  : t("No message of yours is set aside.")}
              </small>
            </span>
          </label>
        )}
        {preview && hasFiles && (
          <>
            <FileChoices
              checkpointId={checkpointId}
              preview={preview}
              ticked={new Set(paths)}
              onTick={(some, isOn) => setTicks(new Map([...ticks, ...some.map((path) => [path, isOn] as const)]))}
            />
            <Limits preview={preview} />
          </>
        )}
      </div>
      <Banners />
      {failure && <Problem message={failure} />}
      {isWorking && (
        <Problem severity="warning" message={t("Tiller is still working. Stop it to rewind.")}>
          <button onClick={() => attempt(host.request("turn/cancel", { sessionId }))}>{t("Stop")}</button>
        </Problem>
      )}
      <div className="buttons">
        <button
          className="primary"
          disabled={!preview || !scope || isBusy || isWorking}
          onClick={() => scope && void restore(scope)}
        >
          {isBusy && <Icon name="loading" />}
          {scope === "files" ? t("Restore") : t("Rewind")}
        </button>
        <button autoFocus disabled={isBusy} onClick={() => attempt(host.closeRewind())}>
          {t("Cancel")}
        </button>
      </div>
    </section>
  );
}

/** The undo of a restore offers one scope, which holds even if no file is left to restore. */
function scopeOf(hasConversation: boolean, hasFiles: boolean, offered: RestoreScope[]): RestoreScope | undefined {
  if (hasConversation) return hasFiles || !offered.includes("conversation") ? "both" : "conversation";
  return hasFiles ? "files" : undefined;
}
