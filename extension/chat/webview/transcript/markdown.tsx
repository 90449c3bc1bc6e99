import DOMPurify from "dompurify";
import { useDeferredValue, useEffect, useMemo, useRef, type MouseEvent, type ReactNode } from "react";
import { host } from "../host";
import { t } from "../../../page/webview/l10n";
import { attempt, sendCommand } from "../store";
import { linkFiles } from "./link-files";
import { fileReferenceOf, renderMarkdown } from "./render-markdown";

export const COPIED_MS = 1500;

interface MarkdownProps {
  text: string;
  isStreaming?: boolean;
  /** The slash command whose result this is. */
  command?: string;
}

export function Markdown({ text, isStreaming, command }: MarkdownProps): ReactNode {
  const root = useRef<HTMLDivElement>(null);
  const shown = useDeferredValue(text);
  const html = useMemo(() => ({ __html: DOMPurify.sanitize(renderMarkdown(shown)) }), [shown]);
  useEffect(() => {
    if (isStreaming || !root.current) return;
    if (command === "context") linkDrops(root.current);
    attempt(linkFiles(root.current));
  }, [html, isStreaming, command]);
  return <div className="markdown" ref={root} onClick={onClick} dangerouslySetInnerHTML={html} />;
}

/** `/context` ends each result's line with the command that drops it, which the chat shows as a link. */
function linkDrops(root: HTMLElement): void {
  for (const code of root.querySelectorAll("li > code:last-child")) {
    const link = Object.assign(document.createElement("a"), { href: "#", textContent: t("Drop") });
    link.dataset.send = code.textContent;
    code.replaceWith(link);
  }
}

function onClick(event: MouseEvent): void {
  const target = (event.target as Element).closest<HTMLElement>(
    "[data-file], [data-diff], [data-session], [data-send], [data-code]",
  );
  if (!target) return;
  event.preventDefault();
  // The editor would follow any link whose click reached it.
  event.stopPropagation();
  const { diff, session, send, code } = target.dataset;
  if (code) return attempt(code === "copy" ? copy(target) : host.insertCode(codeBeside(target)));
  if (send) return attempt(sendCommand(send));
  if (diff) return attempt(host.reviewSession(diff));
  if (session) return attempt(host.openSession(session));
  const file = fileReferenceOf(target.dataset.file ?? "");
  if (file) attempt(host.openFile(file.path, file.line));
}

function codeBeside(button: HTMLElement): string {
  return button.closest(".code-block")?.querySelector("code")?.textContent.replace(/\n$/, "") ?? "";
}

async function copy(button: HTMLElement): Promise<void> {
  await host.copy(codeBeside(button));
  button.classList.replace("codicon-copy", "codicon-check");
  setTimeout(() => button.classList.replace("codicon-check", "codicon-copy"), COPIED_MS);
}
