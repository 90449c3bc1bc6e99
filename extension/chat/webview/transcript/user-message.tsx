import { useState, type KeyboardEvent, type ReactNode } from "react";
import type { Message } from "../../../../shared/protocol/turn";
import { canBranch } from "../../../../shared/state/view";
import { textHead } from "../../../../shared/util/truncate";
import {
  fileNameOf,
  focusableIfScrolling,
  Icon,
  IconButton,
  isComposing,
  sendOnEnter,
} from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt, setChat, useChat } from "../store";
import { StoredImage } from "./stored-image";

interface Props {
  message: Message;
  seq: number;
}

export function UserMessage({ message, seq }: Props): ReactNode {
  const { text, attachments, command } = message;
  const canRewind = useChat(({ view }) => view && canBranch(view.state));
  const [isEditing, setEditing] = useState(false);

  /** If the rewind removes the message from the conversation, its text goes back into the composer. */
  async function rewind(): Promise<void> {
    const scope = await host.rewind(seq, t("Go back to before this message?"));
    if (scope && scope !== "files") setChat({ returnedText: text });
  }

  if (isEditing) return <MessageEditor message={message} seq={seq} onClose={() => setEditing(false)} />;
  return (
    <div className="user-row">
      {!command && canRewind && (
        <span className="actions">
          <IconButton icon="history" label={t("Rewind to before this")} onClick={() => attempt(rewind())} />
          <IconButton icon="edit" label={t("Edit and resend")} onClick={() => setEditing(true)} />
        </span>
      )}
      <article className="user-message" aria-label={t("You")}>
        <p ref={focusableIfScrolling}>{text}</p>
        {attachments.map((attached, index) => (
          <Attached key={index} {...attached} />
        ))}
      </article>
    </div>
  );
}

function MessageEditor({ message, seq, onClose }: Props & { onClose: () => void }): ReactNode {
  const [text, setText] = useState(message.text);
  const send = (): void => attempt(host.resend(seq, message, text));

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Escape" && !isComposing(event)) onClose();
    sendOnEnter(event, () => {
      if (text.trim()) send();
    });
  }

  return (
    <div className="composer message-editor">
      <textarea
        aria-label={t("Edit your message")}
        autoFocus
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="toolbar row">
        <button onClick={onClose}>{t("Cancel")}</button>
        <button className="primary" disabled={!text.trim()} onClick={send}>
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
        {fileNameOf(path)} {text}
      </small>
    );
  if (path.startsWith("@"))
    return (
      <span className="chip" title={textHead(text, 1000)}>
        {path}
      </span>
    );
  const fileIcon = lines ? "list-selection" : "file";
  return (
    <>
      <button className="chip" title={path} onClick={() => attempt(host.openFile(path, parseInt(lines ?? "1")))}>
        <Icon name={comment ? "comment" : fileIcon} />
        <span className="clipped">{[fileNameOf(path), lines].filter(Boolean).join(":")}</span>
      </button>
      {comment && <p>{comment}</p>}
    </>
  );
}
