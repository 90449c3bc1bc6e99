// Webviews import `t` from here, so that the translations are loaded before any text is looked up.

import { createElement, Fragment, type ReactNode } from "react";
import { translateToParts, setTranslations } from "../../../shared/state/language";

export { t, tCount } from "../../../shared/state/language";

// The unit tests load some of the pages' code with no page around it.
if (typeof document !== "undefined")
  setTranslations(JSON.parse(document.body.dataset.translations ?? "{}") as Record<string, string>);

/** Like `t`, for a sentence with elements in it. */
export function tRich(english: string, ...values: ReactNode[]): ReactNode {
  return createElement(Fragment, null, ...translateToParts(english, values));
}
