import { useEffect, useRef, useState, type ClipboardEvent, type KeyboardEvent, type ReactNode } from "react";
import { flushSync } from "react-dom";
import type { SessionKind } from "../../../../shared/protocol/session-kind";
import { hasMovedCommand } from "../../../../shared/state/background";
import { describeRange } from "../../../../shared/state/wording";
import { fileNameOf, Icon, IconButton, isComposing, sendOnEnter } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host, loadUnsent, saveUnsent } from "../host";
import { attempt, setChat, useChat } from "../store";
import { completableAt } from "./completions";
import { mentionsIn } from "./mentions";
import { readPastedImage } from "./pasted-images";
import { Pickers } from "./pickers";
import { useSuggestions } from "./suggestions";

const PLACEHOLDERS: Partial<Record<SessionKind, string>> = {
  router: t("Hand out work, or ask how it went"),
  dispatch: t("Say what to do about this thread"),
  watchdog: t("Ask what went wrong"),
  assistant: t("Ask the Global Assistant"),
  manager: t("Ask the Project Manager"),
};

const TYPING_EVERY_MS = 1000;
let typedAt = 0;

/** Throttled, because a request for each keystroke would cost more than rendering it. */
function reportTyping(): void {
  if (Date.now() - typedAt < TYPING_EVERY_MS) return;
  typedAt = Date.now();
  attempt(host.typed());
}

export function Composer(): ReactNode {
  const sessionId = useChat(({ view }) => view?.state.sessionId);
  const isWorking = useChat(({ view }) => Boolean(view?.state.turn));
  const canStop = useChat(({ view }) => Boolean(view && (view.state.turn ?? hasMovedCommand(view.state))));
  const kind = useChat(({ view }) => view?.state.kind);
  const options = useChat(({ options }) => options);
  const focusRequests = useChat(({ focusRequests }) => focusRequests);
  const selection = useSelection();
  const field = useRef<HTMLTextAreaElement>(null);
  const [draft, setDraft] = useState(() => loadUnsent().draft ?? "");
  const [caret, setCaret] = useState(0);
  const [isSending, setSending] = useState(false);
  const [images, setImages] = useState<string[]>([]);
  const completable = completableAt(draft, caret);
  const suggestions = useSuggestions(completable?.typed, complete);

  const returnedText = useChat(({ returnedText }) => returnedText);
  const [lastReturned, setLastReturned] = useState(returnedText);
  if (returnedText !== lastReturned) {
    setLastReturned(returnedText);
    if (returnedText && !draft.trim()) setDraft(returnedText);
  }

  useEffect(() => {
    if (returnedText) setChat({ returnedText: undefined });
  }, [returnedText]);
  useEffect(() => saveUnsent({ draft }), [draft]);
  useEffect(() => {
    if (focusRequests) field.current?.focus();
  }, [focusRequests]);

  function complete(text: string): void {
    const head = `${draft.slice(0, completable?.start)}${text} `;
    flushSync(() => {
      setDraft(head + draft.slice(caret));
      setCaret(head.length);
    });
    field.current?.setSelectionRange(head.length, head.length);
  }

  /** The text leaves the field only once the server has stored it. */
  async function send(): Promise<void> {
    if (isSending || !draft.trim()) return;
    setSending(true);
    setChat({ error: null });
    const message = {
      text: draft.trim(),
      mentions: mentionsIn(draft),
      images: images.map((address) => address.slice(address.indexOf(",") + 1)),
      withSelection: Boolean(selection.label),
      options,
    };
    if (!(await host.send(message).finally(() => setSending(false)))) return;
    setDraft((now) => (now.startsWith(draft) ? now.slice(draft.length) : now));
    setImages((now) => now.filter((image) => !images.includes(image)));
    selection.leaveOut();
    // The model and the effort carry over to the next chat. The mode does not, because it may skip approvals.
    setChat({ options: { ...options, permissionMode: undefined } });
  }

  function onPaste({ clipboardData: { files } }: ClipboardEvent): void {
    for (const file of [...files].filter(({ type }) => type.startsWith("image/"))) {
      attempt(readPastedImage(file).then((image) => setImages((now) => [...new Set([...now, image])])));
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (!isComposing(event) && suggestions.handleKey(event)) return event.preventDefault();
    sendOnEnter(event, () => attempt(send()));
  }

  return (
    <div className="composer">
      {suggestions.list}
      {selection.label && (
        <span className="chip">
          <Icon name="list-selection" />
          <span className="clipped">{selection.label}</span>
          <IconButton icon="close" label={t("Leave the selection out")} onClick={selection.leaveOut} />
        </span>
      )}
      {images.map((image, index) => (
        <span key={index} className="chip">
          <img src={image} alt={t("Pasted image")} />
          <IconButton
            icon="close"
            label={t("Leave the image out")}
            onClick={() => setImages(images.filter((other) => other !== image))}
          />
        </span>
      ))}
      <textarea
        ref={field}
        aria-label={t("Message Tiller")}
        placeholder={
          (kind && PLACEHOLDERS[kind]) ??
          (isWorking ? t("Add a message to this turn") : t("Ask Tiller, or type @ to add a file"))
        }
        value={draft}
        onChange={({ target }) => {
          setDraft(target.value);
          setCaret(target.selectionStart);
          reportTyping();
        }}
        onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
        {...suggestions.aria}
      />
      <div className="toolbar row">
        <Pickers />
        {canStop && sessionId && (
          <IconButton
            icon="stop-circle"
            label={t("Stop")}
            onClick={() => attempt(host.request("turn/cancel", { sessionId }))}
          />
        )}
        {(!isWorking || draft.trim()) && (
          <button
            className="primary send"
            aria-label={t("Send")}
            title={t("Send (Enter)")}
            disabled={!draft.trim()}
            onClick={() => attempt(send())}
          >
            <Icon name={isSending ? "loading" : "arrow-up"} />
          </button>
        )}
      </div>
    </div>
  );
}

/** The editor's selection goes with a message, unless the user has left it out or sent it already. */
function useSelection(): { label: string | undefined; leaveOut: () => void } {
  const selection = useChat(({ selection }) => selection);
  const [leftOut, setLeftOut] = useState<string>();
  const key = JSON.stringify(selection);
  if (leftOut && leftOut !== key) setLeftOut(undefined);
  return {
    label: selection && key !== leftOut ? `${fileNameOf(selection.path)}:${describeRange(selection)}` : undefined,
    leaveOut: () => setLeftOut(key),
  };
}
