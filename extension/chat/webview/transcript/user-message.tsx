import type { ReactNode } from "react";
import type { Message } from "../../../../shared/protocol/turn";
import { canBranch } from "../../../../shared/state/view";
import { textHead } from "../../../../shared/util/truncate";
import { focusableIfScrolling, Icon, IconButton, sendOnEnter } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { iconOfPath, nameOfPath } from "../composer/chips";
import { addToDraft, currentScope } from "../composer/message-draft";
import { useDraft } from "../drafts";
import { host } from "../host";
import { useEscape } from "../keys";
import { attempt, focusComposer, getChat, useChat } from "../store";
import { StoredImage } from "./stored-image";

interface Props {
  message: Message;
  seq: number;
}

/** An edit that has not been sent. Esc closes it and keeps the text, while Cancel discards it. */
interface Edit {
  text: string;
  isOpen: boolean;
}

export function UserMessage({ message, seq }: Props): ReactNode {
  const { text, attachments, command, unmatchedMentions } = message;
  const canRewind = useChat(({ view }) => view && canBranch(view.state));
  const [edit, setEdit] = useDraft<Edit>(`edit ${seq}`);

  if (edit?.isOpen) return <MessageEditor message={message} seq={seq} text={edit.text} onChange={setEdit} />;
  return (
    <div className="user-row">
      {!command && canRewind && (
        <span className="actions">
          <IconButton
            icon="history"
            label={t("Rewind to before this")}
            onClick={() => attempt(host.rewind(seq, t("Go back to before this message?")))}
          />
          <IconButton
            icon="edit"
            label={t("Edit and resend")}
            onClick={() => setEdit({ text, ...edit, isOpen: true })}
          />
        </span>
      )}
      <article className="user-message" aria-label={t("You")}>
        {text && <p ref={focusableIfScrolling}>{text}</p>}
        {attachments.map((attached, index) => (
          <Attached key={index} {...attached} />
        ))}
        {unmatchedMentions && (
          <small className="refused">
            {t(
              "Nothing was attached for {0}: no file, folder or symbol has that name.",
              `@${unmatchedMentions.join(", @")}`,
            )}
          </small>
        )}
      </article>
    </div>
  );
}

type EditorProps = Props & { text: string; onChange: (edit: Edit | undefined) => void };

function MessageEditor({ message, seq, text, onChange }: EditorProps): ReactNode {
  const canSend = Boolean(text.trim()) || message.attachments.some(({ mention }) => !mention);
  function close(kept?: Edit): void {
    onChange(kept);
    focusComposer();
  }
  useEscape(true, () => close(text === message.text ? undefined : { text, isOpen: false }));

  async function send(): Promise<void> {
    const scope = currentScope();
    const rewinds = (): number | undefined => getChat().view?.state.rewinds.length;
    const before = rewinds();
    try {
      if (await host.resend(seq, message, text)) onChange(undefined);
    } catch (error) {
      // If the rewind went through, this editor has gone with its message.
      if (rewinds() !== before) addToDraft(scope, text);
      throw error;
    }
  }

  return (
    <div className="composer message-editor">
      <textarea
        aria-label={t("Edit your message")}
        autoFocus={document.hasFocus()}
        ref={caretToEnd}
        value={text}
        onChange={({ target }) => onChange({ text: target.value, isOpen: true })}
        onKeyDown={(event) => sendOnEnter(event, () => canSend && attempt(send()))}
      />
      <div className="toolbar row">
        <button onClick={() => close()}>{t("Cancel")}</button>
        <button className="primary" disabled={!canSend} onClick={() => attempt(send())}>
          {t("Resend")}
        </button>
      </div>
    </div>
  );
}

function Attached({ path, lines, text, image, comment, isRefused }: Message["attachments"][number]): ReactNode {
  if (image) return <StoredImage image={image} label={path} />;
  if (isRefused)
    return (
      <small className="refused">
        {nameOfPath(path)} {text}
      </small>
    );
  if (path.startsWith("@"))
    return (
      <span className="chip" title={textHead(text, 1000)}>
        {path}
      </span>
    );
  return (
    <>
      <button className="chip" title={path} onClick={() => attempt(host.openFile(path, parseInt(lines ?? "1")))}>
        <Icon name={comment ? "comment" : iconOfPath(path, Boolean(lines))} />
        <span className="clipped">{[nameOfPath(path), lines].filter(Boolean).join(":")}</span>
      </button>
      {comment && <p>{comment}</p>}
    </>
  );
}

function caretToEnd(field: HTMLTextAreaElement | null): void {
  field?.setSelectionRange(field.value.length, field.value.length);
}
