// Replaces secrets with masks such as `[secret GITHUB_TOKEN 3f9a]`.

import { shortHash } from "../hash";
import { findByFormat, findStated, startOfUnfinishedToken, type Span } from "./formats";
import { KnownValues } from "./known-values";

export const MASK = /\[secret [\w.-]{1,60} [\da-f]{4}\]/g;

const NONE_KNOWN = new KnownValues();

export interface FoundSecret extends Span {
  value: string;
  mask: string;
}

export class Masker {
  constructor(
    private readonly known = NONE_KNOWN,
    /** Values that the user has chosen to show. */
    private readonly revealed: ReadonlySet<string> = new Set(),
  ) {}

  /** The result has as many lines as the text, and masking it again changes nothing. */
  mask(text: string): string {
    return replaceAll(text, this.find(text));
  }

  /** Returns the secrets in order, without overlaps. */
  find(text: string, further: Span[] = []): FoundSecret[] {
    const spans = [...this.known.find(text), ...findByFormat(text), ...further];
    if (!spans.length) return [];
    return merged(outsideMasks(text, spans)).flatMap((span) => {
      const value = text.slice(span.start, span.end);
      return this.revealed.has(value) ? [] : [{ ...span, value, mask: maskOf(span.name, value) }];
    });
  }

  /**
   * Returns the index from which more text could turn the end of this text into a secret, or else the text's length.
   */
  startOfUnfinished(text: string): number {
    return Math.min(this.known.startOfUnfinished(text), startOfUnfinishedToken(text));
  }
}

/** Masks prose that outlasts its session. It also masks what only sounds like a secret, such as "the password is …". */
export function withoutSecrets(text: string): string {
  return replaceAll(text, new Masker().find(text, findStated(text)));
}

/** Four digits tell a file's secrets apart, and say next to nothing about a value. */
function maskOf(name: string, value: string): string {
  return `[secret ${name.replace(/[^\w.-]/g, "_").slice(-60) || "value"} ${shortHash(value, 4)}]`;
}

function replaceAll(text: string, secrets: FoundSecret[]): string {
  let masked = "";
  let copied = 0;
  for (const { start, end, mask } of secrets) {
    masked += text.slice(copied, start) + mask;
    copied = end;
  }
  return masked + text.slice(copied);
}

/**
 * Drops the spans that overlap a mask, and sorts the rest by start and then longest first. The sort is stable, so a
 * known value's name wins over that of its format.
 */
function outsideMasks(text: string, spans: Span[]): Span[] {
  const masks = text.matchAll(MASK);
  let mask = masks.next().value;
  return spans
    .sort((a, b) => a.start - b.start || b.end - a.end)
    .filter(({ start, end }) => {
      while (mask && mask.index + mask[0].length <= start) mask = masks.next().value;
      return !mask || mask.index >= end;
    });
}

function merged(sorted: Span[]): Span[] {
  const spans: Span[] = [];
  for (const span of sorted) {
    const last = spans.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else spans.push({ ...span });
  }
  return spans;
}
