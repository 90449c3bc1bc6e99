// Webviews import `t` from here, so that the translations are loaded before any text is looked up.

import { createElement, Fragment, type ReactNode } from "react";
import { translateToParts, setTranslations } from "../../../shared/state/language";
import { setMessageTranslations } from "../../../shared/state/server-messages";

export { t, tCount } from "../../../shared/state/language";
export { translateLabel, translateMessage } from "../../../shared/state/server-messages";

// The unit tests load some of the pages' code with no page around it.
if (typeof document !== "undefined") {
  const { translations = "{}", messages = "{}" } = document.body.dataset;
  setTranslations(JSON.parse(translations) as Record<string, string>);
  setMessageTranslations(JSON.parse(messages) as Record<string, string>);
}

/** Like `t`, for a sentence with elements in it. */
export function tRich(english: string, ...values: ReactNode[]): ReactNode {
  return createElement(Fragment, null, ...translateToParts(english, values));
}
