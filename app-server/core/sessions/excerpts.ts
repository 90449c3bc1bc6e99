// Shows why a session was found: the words around the match in its first message that has one.

import type { Excerpt } from "../../../shared/protocol/session";
import { textHead, textTail } from "../../../shared/util/truncate";
import { indexTextOf } from "../../platform/store/event-index";
import { termsOf } from "../../platform/store/search-words";
import type { Store } from "../../platform/store/store";

const CHARACTERS_BEFORE = 24;
const CHARACTERS_AFTER = 100;

/** A session that has the words only in its title, label or tags gets no excerpt. */
export async function excerptsOf(store: Store, sessionIds: string[], query: string): Promise<Map<string, Excerpt>> {
  const excerpts = new Map<string, Excerpt>();
  // The longest word says most about what the user is looking for.
  for (const term of termsOf(query).sort((a, b) => b.typed.length - a.typed.length)) {
    const without = sessionIds.filter((sessionId) => !excerpts.has(sessionId));
    if (!without.length) break;
    for (const [sessionId, event] of await store.firstMatches(without, term))
      excerpts.set(sessionId, excerptOf((event && indexTextOf(event)) ?? "", term.typed));
  }
  return excerpts;
}

function excerptOf(text: string, typed: string): Excerpt {
  const line = text.normalize("NFKC").replace(/\s+/g, " ");
  const [start, end] = locate(withoutAccents(line), withoutAccents(typed.normalize("NFKC")));
  const before = textTail(line.slice(0, start), CHARACTERS_BEFORE);
  const after = textHead(line.slice(end), CHARACTERS_AFTER);
  return {
    before: before.length < start ? `…${before}` : before,
    match: line.slice(start, end),
    after: end + after.length < line.length ? `${after}…` : after,
  };
}

/** Prefers the text as it was typed, at the start of a word. The index also matches it with other symbols in between. */
function locate(line: string, typed: string): [start: number, end: number] {
  const exact = typed.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const loose = (typed.match(/[\p{L}\p{N}]/gu) ?? []).join("[^\\p{L}\\p{N}]{0,3}");
  for (const pattern of [`(?<![a-z0-9])${exact}`, exact, loose]) {
    const found = new RegExp(pattern, "iu").exec(line);
    if (found) return [found.index, found.index + found[0].length];
  }
  return [0, 0];
}

/** Each character keeps its position. */
function withoutAccents(text: string): string {
  return text.replace(/[\u00c0-\u024f\u1e00-\u1eff]/g, (letter) => letter.normalize("NFD").charAt(0));
}
