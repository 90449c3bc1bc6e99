import type { ReactNode } from "react";
import { revealHidden } from "../../../shared/state/wording";
import { Problem } from "../../page/webview/problem";
import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, setChat, useChat } from "./store";
import { Markdown } from "./transcript/markdown";

export function ReaderView(): ReactNode {
  const readerPage = useChat(({ readerPage }) => readerPage);
  const error = useChat(({ error }) => error);
  const isLoaded = useChat(({ isLoaded }) => isLoaded);
  return (
    <main className="reading">
      {readerPage && <h1>{revealHidden(readerPage.title)}</h1>}
      {error && <Problem message={error} onDismiss={() => setChat({ error: null })} />}
      {isLoaded && !error && !readerPage?.sections.length && (
        <p className="muted">{t("There is nothing to show here.")}</p>
      )}
      {readerPage?.sections.map(({ heading, aside, text, markdown, buttons }, index) => (
        <section key={index}>
          <header>
            {heading && <h2>{revealHidden(heading)}</h2>}
            {aside && <small>{aside}</small>}
          </header>
          {text && <p>{revealHidden(text)}</p>}
          {markdown && <Markdown text={markdown} />}
          {buttons && (
            <div className="buttons">
              {buttons.map(({ label }) => (
                <button key={label} onClick={() => attempt(host.press(label))}>
                  {label}
                </button>
              ))}
            </div>
          )}
        </section>
      ))}
    </main>
  );
}
