// The message of a commit or a pull request, with what it is about. It stays as it is if the attempt fails.

import { useId, useState, type KeyboardEvent, type ReactNode } from "react";
import { describeFile } from "../../../../shared/features/review/wording";
import { firstOf, revealHidden } from "../../../../shared/state/wording";
import { Icon, isComposing } from "../../../page/webview/controls";
import { t, tCount, translateMessage } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import type { ChangesPanel, MessageForm as Form } from "../../messages";
import { FileButton, FileSize } from "./file-list";
import { run } from "./run";

export function MessageForm({ panel, form }: { panel: ChangesPanel; form: Form }): ReactNode {
  const { purpose, content, draft, error, isBusy, includesMixed = false } = form;
  const id = useId();
  const [typed, setTyped] = useState(form.message);
  const message = typed ?? draft?.message ?? "";
  const isCommit = purpose === "commit";
  const isEmpty = isCommit && content?.files.length === 0;
  const canSubmit = !isBusy && (content ? !isEmpty && message.trim() !== "" : Boolean(error));
  const isDrafting = !draft && !error && !isEmpty && typed === undefined;

  function submit(): void {
    if (canSubmit) run(panel, "submitMessage", { message });
  }

  function onKeyDown(event: KeyboardEvent): void {
    const isSubmit = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (isComposing(event) || !(isSubmit || event.key === "Escape")) return;
    event.preventDefault();
    event.stopPropagation();
    if (isSubmit) submit();
    else if (!isBusy) run(panel, "closeMessage");
  }

  return (
    <section className="changes message-form" aria-labelledby={id} onKeyDown={onKeyDown}>
      <header>
        <Icon name={isBusy || !(content ?? error) ? "loading" : isCommit ? "git-commit" : "git-pull-request"} />
        <span className="title" id={id}>
          {revealHidden(titleOf(form))}
        </span>
      </header>
      <div className="scrolling">
        <textarea
          autoFocus
          aria-label={isCommit ? t("Commit message") : t("Title and description")}
          placeholder={isDrafting ? t("Drafting a message…") : t("The first line is the title.")}
          value={message}
          readOnly={isBusy}
          onChange={({ target }) => {
            setTyped(target.value);
            run(panel, "editMessage", { message: target.value });
          }}
        />
        {draft?.problem && typed === undefined && (
          <small>{t("No model could draft it, so this is the chat's title.")}</small>
        )}
        {error && <Problem message={error} />}
        {content && content.mixed.length > 0 && (
          <label>
            <input
              type="checkbox"
              checked={includesMixed}
              disabled={isBusy}
              onChange={({ target }) => run(panel, "includeMixed", { includesMixed: target.checked })}
            />
            <span>
              {t(
                "Also commit {0}, where Tiller's lines are mixed with yours",
                revealHidden(firstOf(content.mixed, 3).join(", ")),
              )}
            </span>
          </label>
        )}
        {content?.warning && <small>{revealHidden(translateMessage(content.warning))}</small>}
        {content && content.files.length > 0 && (
          <ul className="files" aria-label={t("Files to commit")}>
            {content.files.map((file, index) => (
              <li key={file.path}>
                <FileButton
                  file={file}
                  description={describeFile(file)}
                  tabIndex={index ? -1 : 0}
                  onClick={() => run(panel, "previewCommit")}
                >
                  <FileSize file={file} />
                </FileButton>
              </li>
            ))}
          </ul>
        )}
      </div>
      <div className="buttons">
        <button className="primary" disabled={!canSubmit} onClick={submit}>
          {!content && error ? t("Try Again") : isCommit ? t("Commit") : t("Open Pull Request")}
        </button>
        {isCommit && (
          <button disabled={!content || isEmpty} onClick={() => run(panel, "previewCommit")}>
            {t("Show Diff")}
          </button>
        )}
        <button disabled={isBusy} onClick={() => run(panel, "closeMessage")}>
          {t("Cancel")}
        </button>
      </div>
    </section>
  );
}

function titleOf({ purpose, content }: Form): string {
  if (!content) return purpose === "commit" ? t("Commit") : t("Pull Request");
  const { branch, files, target } = content;
  return purpose === "commit"
    ? t("Commit {0} to {1}?", tCount(files.length, "{0} file", "{0} files"), branch)
    : t("Open a pull request from {0} into {1}?", branch, target ?? t("the default branch"));
}
