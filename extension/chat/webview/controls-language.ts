// The pages take their words from here, so that the language is set before any of them is chosen.

import { createElement, Fragment, type ReactNode } from "react";
import { phraseOf, setTranslations } from "../../../shared/state/language";
import chinese from "./controls-language.zh-cn.json";

export { t, tCount } from "../../../shared/state/language";

// The unit tests load some of the pages' code with no page around it.
if (typeof document !== "undefined") {
  const page = document.documentElement;
  if (/^zh(-cn|-hans)?$/i.test(page.lang)) setTranslations(chinese);
  else page.lang = "en"; // Or a screen reader would pronounce English as the editor's language.
}

/** Like `t`, for a sentence with elements in it. */
export function tRich(english: string, ...values: ReactNode[]): ReactNode {
  return createElement(Fragment, null, ...phraseOf(english, values));
}
