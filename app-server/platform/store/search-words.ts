// How text is cut into the words by which sessions are found, and how a query's words are matched against them.

import { textHead } from "../../../shared/util/truncate";

/** Raise this when `wordsOf` changes. The stored words are then made again before the next search. */
export const WORDS_VERSION = 2;

const MAX_SEARCHED_CHARACTERS = 100_000;
const MAX_TERMS = 20;
/** A longer run of letters is data, such as base64, and not a name. */
const MAX_NAME_CHARACTERS = 64;

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/gu;
const WORD = /[\p{L}\p{N}]+/gu;
/** The places where a part of a camel-case name starts, as in `parse|HTTP|Header`. */
const PART_START = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu;
/** The index drops symbols, which are all that tells C++ and C# from C. */
const SYMBOL_NAME = /(?<![\p{L}\p{N}])(\p{L}(?:\+\+|#(?![\p{L}\p{N}]{3})))/gu;

/** One word of a query. A text has it if it has any of the phrases. */
export interface Term {
  typed: string;
  phrases: string[];
  /** Whether the last word of a phrase may be the start of a longer one. */
  isPrefix: boolean;
}

/** The text to index. Besides its own words, it has those by which the parts of its names are found. */
export function wordsOf(text: string): string {
  const plain = spaced(text);
  const extra = new Set((plain.match(SYMBOL_NAME) ?? []).map(spelled));
  for (const name of new Set(plain.match(WORD))) {
    if (name.length > MAX_NAME_CHARACTERS) continue;
    for (const { index } of name.matchAll(PART_START)) extra.add(name.slice(index));
  }
  return [plain, ...extra].join(" ").trim();
}

export function termsOf(query: string): Term[] {
  return query
    .split(/\s+/)
    .filter(Boolean)
    .slice(0, MAX_TERMS)
    .map((typed) => {
      const plain = spaced(typed).trim();
      const [symbolName] = plain.match(SYMBOL_NAME) ?? [];
      if (symbolName) return { typed: symbolName, phrases: [spelled(symbolName)], isPrefix: false };
      // So `user_profile` finds `getUserProfile`, and the other way round.
      const phrases = new Set([plain, plain.replace(PART_START, " "), plain.replace(/[_-]/g, "")]);
      return {
        typed,
        phrases: [...phrases],
        isPrefix: /^[\p{L}\p{N}]/u.test(plain) && /[\p{L}\p{N}\p{M}]$/u.test(plain),
      };
    });
}

/** Scripts without spaces are indexed by the character, so a word of any length is a phrase. */
function spaced(text: string): string {
  return textHead(text, MAX_SEARCHED_CHARACTERS).normalize("NFKC").replace(UNSPACED, " $& ");
}

function spelled(symbolName: string): string {
  return symbolName.replace("++", "plusplus").replace("#", "sharp");
}
