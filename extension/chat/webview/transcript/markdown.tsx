import DOMPurify from "dompurify";
import { useDeferredValue, useEffect, useMemo, useRef, type MouseEvent, type ReactNode } from "react";
import { host } from "../host";
import { attempt } from "../store";
import { fileReferenceOf, renderMarkdown } from "./render-markdown";

const COPIED_MS = 1500;

export function Markdown({ text, isStreaming }: { text: string; isStreaming?: boolean }): ReactNode {
  const root = useRef<HTMLDivElement>(null);
  const shown = useDeferredValue(text);
  const html = useMemo(() => ({ __html: DOMPurify.sanitize(renderMarkdown(shown)) }), [shown]);
  useEffect(() => {
    if (!isStreaming && root.current) attempt(linkFiles(root.current));
  }, [html, isStreaming]);
  return <div className="markdown" ref={root} onClick={onClick} dangerouslySetInnerHTML={html} />;
}

/**
 * Turns inline code into a link if it names a file that exists. The check is needed because `item.price` looks like a
 * file name too.
 */
async function linkFiles(root: HTMLElement): Promise<void> {
  const named = [...root.querySelectorAll(":not(pre, a) > code")].flatMap((code) => {
    const path = fileReferenceOf(code.textContent)?.path;
    return path && /[./]/.test(path) ? [{ code, path }] : [];
  });
  if (!named.length) return;
  const existing = new Set(await host.existingFiles(named.map(({ path }) => path)));
  for (const { code } of named.filter(({ path }) => existing.has(path))) {
    const link = Object.assign(document.createElement("a"), { href: "#" });
    link.dataset.file = code.textContent;
    code.replaceWith(link);
    link.append(code);
  }
}

function onClick(event: MouseEvent): void {
  const target = (event.target as Element).closest<HTMLElement>(
    "[data-file], [data-diff], [data-session], [data-copy]",
  );
  if (!target) return;
  event.preventDefault();
  // The editor would follow any link whose click reached it.
  event.stopPropagation();
  const { diff, session } = target.dataset;
  if (diff) return attempt(host.reviewSession(diff));
  if (session) return attempt(host.openSession(session));
  const file = fileReferenceOf(target.dataset.file ?? "");
  attempt(file ? host.openFile(file.path, file.line) : copy(target));
}

async function copy(button: HTMLElement): Promise<void> {
  await host.copy(button.previousElementSibling?.textContent.replace(/\n$/, "") ?? "");
  button.classList.replace("codicon-copy", "codicon-check");
  setTimeout(() => button.classList.replace("codicon-check", "codicon-copy"), COPIED_MS);
}
