// Reads a key as people paste it. No message here shows any part of the key.

import { TillerError } from "../../../shared/protocol/errors";

const ASSIGNMENT = /^(export\s+|set\s+|\$env:)?\w*(_key|_token|apikey)\s*=\s*(?=[^=])/i;
const HEADER_NAME = /^(authorization|(x-(goog-)?)?api-key):\s*/i;
const QUOTED = /^["'`\p{Pi}\p{Pf}](.*)["'`\p{Pi}\p{Pf}][,;]?$/su;

/** No HTTP header carries these. The first that matches names the character. */
const STRAY_CHARACTERS: [RegExp, string][] = [
  [/[\r\n\u2028\u2029]/, "a line break"],
  [/…/, "an ellipsis (…), as a key has when it is shown shortened,"],
  [/[•●]/, "a dot (•), as a key has when it is shown hidden,"],
  [/[\u00a0\u2007\u202f]/, "a no-break space"],
  [/[‘’‚“”„]/, "a curly quote"],
  [/[\u2010-\u2015\u2212]/, "a typographic dash in place of a hyphen"],
  [/\p{Cc}/u, "a control character"],
  [/[^ -ÿ]/u, "a character that no key has"],
];

/** A server of the user's own may accept these, so they are named only once the key has been refused. */
const DOUBTFUL_CHARACTERS: [RegExp, string][] = [
  [/\.{3}|\*{3}/, "dots or stars, as a key has when it is shown shortened,"],
  [/ /, "a space"],
  [/["'`]/, "a quote"],
  [/[^ -~]/, "a character that keys do not usually have"],
];

/**
 * Removes what was copied along with a key, and throws if a stray character is left. `source` begins the error's
 * sentence. `header` is the provider's `apiKeyHeader`.
 */
export function readKey(pasted: string, source: string, header?: string): string {
  const bare = unquoted(
    unquoted(pasted.replace(/\p{Cf}/gu, ""))
      .replace(ASSIGNMENT, "")
      .replace(HEADER_NAME, ""),
  );
  // In a header of the user's choice the key is sent as it is, so there the word may be meant.
  const key = header && !/api-key$/i.test(header) ? bare : bare.replace(/^Bearer\s+/i, "");
  const stray = findIn(key, STRAY_CHARACTERS);
  if (stray) throw new TillerError("authentication", `${source} has ${stray}. Copy the whole key again.`);
  return key;
}

/** A sentence about what may be wrong with a key that was refused, if anything in it stands out. */
export function doubtAbout(key: string): string | undefined {
  const doubtful = findIn(key, DOUBTFUL_CHARACTERS);
  return doubtful && `The key has ${doubtful}.`;
}

function unquoted(text: string): string {
  return text.trim().replace(QUOTED, "$1").trim();
}

function findIn(key: string, kinds: [RegExp, string][]): string | undefined {
  for (const [pattern, name] of kinds) {
    const found = pattern.exec(key);
    if (!found) continue;
    const code = found[0].codePointAt(0) ?? 0;
    const codePoint = code > 0x7e ? ` (U+${code.toString(16).toUpperCase().padStart(4, "0")})` : "";
    return `${name} at position ${found.index + 1}${codePoint}`;
  }
  return undefined;
}
