import { useEffect, useRef, useState, type KeyboardEvent, type ReactNode } from "react";
import { flushSync } from "react-dom";
import type { SessionKind } from "../../../../shared/protocol/session-kind";
import { describeRange } from "../../../../shared/state/wording";
import { fileNameOf, Icon, IconButton, isComposing } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import { NEW_CHAT, useDraft } from "../drafts";
import { host } from "../host";
import { canStop, stop } from "../keys";
import { attempt, useChat } from "../store";
import { useTextOfLostCards } from "../transcript/card-draft";
import { Chips } from "./chips";
import { completableAt } from "./completions";
import { attachFiles, useDropping } from "./given-files";
import { attach, ATTACHMENTS, currentScope, TEXT, textOf } from "./message-draft";
import { useModeKey } from "./mode-key";
import { Pickers } from "./pickers";
import { recall } from "./recall";
import { sendDraft } from "./send";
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
  const isWorking = useChat(({ view }) => Boolean(view?.state.turn));
  const isStoppable = useChat(canStop);
  const kind = useChat(({ view }) => view?.state.kind);
  const focusRequests = useChat(({ focusRequests }) => focusRequests);
  const selection = useSelection();
  const field = useRef<HTMLTextAreaElement>(null);
  const [draft = "", setDraft] = useDraft<string>(TEXT);
  const [attachments] = useDraft(ATTACHMENTS);
  const [caret, setCaret] = useState(0);
  const [isSending, setSending] = useState(false);
  const [unknown, setUnknown] = useState<{ draft: string; message: string }>();
  /** A recalled command or mention opens no list, which would take the next Up for itself. */
  const [recalled, setRecalled] = useState<string>();
  /** Enter may have to wait for the suggestions or the server, and the next one waits its turn. */
  const entering = useRef<Promise<unknown>>(undefined);
  const lastSentTo = useRef<string>(undefined);
  const completable = draft === recalled ? undefined : completableAt(draft, caret);
  const suggestions = useSuggestions(completable?.typed, complete);
  const modeKey = useModeKey();
  const isDropping = useDropping();
  const canSend = Boolean(draft.trim() || attachments);
  useTextOfLostCards();

  useEffect(() => {
    if (focusRequests) field.current?.focus();
  }, [focusRequests]);

  function moveCaret(to: number): void {
    flushSync(() => setCaret(to));
    field.current?.setSelectionRange(to, to);
  }

  /** The user may have typed on while the completion was looked up, and that text stays after it. */
  function complete(text: string): void {
    const now = textOf(currentScope());
    if (!completable || !now.startsWith(draft.slice(0, caret))) return;
    const typedSince = Math.max(0, now.length - draft.length);
    const head = `${now.slice(0, completable.start)}${text} `;
    setDraft(head + now.slice(caret));
    moveCaret(head.length + typedSince);
  }

  async function send(isPlainText = false): Promise<void> {
    setSending(true);
    lastSentTo.current = undefined;
    const typed = textOf(currentScope());
    const outcome = await sendDraft(Boolean(selection.label), isPlainText).finally(() => setSending(false));
    setUnknown(outcome.unknownCommand ? { draft: typed, message: outcome.unknownCommand } : undefined);
    if (!outcome.isSent) return;
    selection.leaveOut();
    lastSentTo.current = currentScope();
  }

  function inTurn(work: () => Promise<void>): void {
    const scope = currentScope();
    // A new chat is the same chat once its first message has given it a session.
    const isSameChat = (): boolean => currentScope() === (scope === NEW_CHAT ? (lastSentTo.current ?? scope) : scope);
    const done = entering.current ? entering.current.then(() => (isSameChat() ? work() : undefined)) : work();
    const settled = Promise.allSettled([done]).then(() => {
      if (entering.current === settled) entering.current = undefined;
    });
    entering.current = settled;
    attempt(done);
  }

  function onEnter(): void {
    // An Enter that follows another at once belongs to the text that the first one leaves.
    const picked = entering.current && !isSending ? undefined : suggestions.pick("Enter");
    if (typeof picked === "string") return complete(picked);
    inTurn(async () => {
      const text = picked && (await picked);
      return text ? complete(text) : send();
    });
  }

  /** Returns whether the key has been used. */
  function handleKey(event: KeyboardEvent<HTMLTextAreaElement>): boolean {
    const { key, shiftKey, ctrlKey, metaKey, altKey, currentTarget } = event;
    if (modeKey.handleKey(event) || suggestions.handleKey(event)) return true;
    if (key === "Enter" && !shiftKey) {
      onEnter();
      return true;
    }
    if (shiftKey || ctrlKey || metaKey || altKey) return false;
    if (key === "Tab" && suggestions.list) {
      const picked = suggestions.pick(key);
      if (typeof picked === "string") complete(picked);
      else inTurn(() => Promise.resolve(picked).then((text) => (text ? complete(text) : undefined)));
      return true;
    }
    const { selectionStart, selectionEnd } = currentTarget;
    // A key that is held down to reach the top of a draft stops there.
    const isArrow = (key === "ArrowUp" || key === "ArrowDown") && !event.repeat;
    const text = isArrow && selectionStart === selectionEnd ? recall(key, selectionStart) : undefined;
    if (text === undefined) return false;
    setRecalled(text);
    moveCaret(text.length);
    return true;
  }

  return (
    <>
      {unknown?.draft === draft && (
        <Problem severity="warning" message={unknown.message} onDismiss={() => setUnknown(undefined)}>
          <button onClick={() => inTurn(() => send(true))}>{t("Send as text")}</button>
        </Problem>
      )}
      <div className={isDropping ? "composer dropping" : "composer"}>
        {suggestions.list}
        <div className="chips">
          {selection.label && (
            <span className="chip">
              <Icon name="list-selection" />
              <span className="clipped">{selection.label}</span>
              <IconButton icon="close" label={t("Leave the selection out")} onClick={selection.leaveOut} />
            </span>
          )}
          <Chips />
        </div>
        <textarea
          ref={field}
          aria-label={t("Message Tiller")}
          placeholder={
            (isDropping ? t("Drop to attach") : kind && PLACEHOLDERS[kind]) ??
            (isWorking ? t("Add a message to this turn") : t("Ask Tiller, or type @ to add a file"))
          }
          value={draft}
          onChange={({ target }) => {
            setDraft(target.value);
            setCaret(target.selectionStart);
            setRecalled(undefined);
            reportTyping();
          }}
          onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
          onKeyDown={(event) => {
            if (isComposing(event) || !handleKey(event)) return;
            event.preventDefault();
            // The editor would run its own command for the key too.
            event.stopPropagation();
          }}
          onFocus={modeKey.onFocus}
          onPaste={({ clipboardData }) => attempt(attachFiles([...clipboardData.files]))}
          {...suggestions.aria}
        />
        <div className="toolbar row">
          <Pickers />
          <span className="row sending">
            <IconButton
              icon="attach"
              label={t("Attach files")}
              onClick={() => attempt(attach(host.pickAttachments()))}
            />
            {isStoppable && <IconButton icon="stop-circle" label={t("Stop")} title={t("Stop (Esc)")} onClick={stop} />}
            {(!isWorking || canSend) && (
              <button
                className="primary send"
                aria-label={t("Send")}
                title={t("Send (Enter)")}
                disabled={!canSend}
                onClick={() => inTurn(send)}
              >
                <Icon name={isSending ? "loading" : "arrow-up"} />
              </button>
            )}
          </span>
        </div>
      </div>
    </>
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
