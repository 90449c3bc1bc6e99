// The pages take their words from here, so that the language is set before any of them is chosen.

import { createElement, Fragment, type ReactNode } from "react";
import { phraseOf, setTranslations } from "../../../shared/state/language";

export { t, tCount } from "../../../shared/state/language";

// The unit tests load some of the pages' code with no page around it.
if (typeof document !== "undefined")
  setTranslations(JSON.parse(document.body.dataset.translations ?? "{}") as Record<string, string>);

/** Like `t`, for a sentence with elements in it. */
export function tRich(english: string, ...values: ReactNode[]): ReactNode {
  return createElement(Fragment, null, ...phraseOf(english, values));
}
