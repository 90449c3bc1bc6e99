import { t } from "../../page/webview/l10n";
import { host } from "./host";
import { attempt, setChat } from "./store";

const ANSWER_MS = 5000;

/**
 * Tells the extension that the user is in this page. When extensions restart, the editor leaves a tab's page on the
 * screen with nothing behind it, and the only sign of that is a request that gets no answer.
 */
export function reportFocus(): void {
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    setChat({
      error: t(
        "Tiller does not answer. If the editor has restarted its extensions, reload the window. Your sessions go on.",
      ),
    });
  }, ANSWER_MS);
  attempt(
    host.focused().finally(() => {
      clearTimeout(timer);
      if (isLate) setChat({ error: null });
    }),
  );
}
