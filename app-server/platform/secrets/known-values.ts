// Finds known values in a text in one pass, however many there are. Short samples of each value are indexed by a
// rolling hash, and a hit is extended in both directions. So a value is also found where it was cut or wrapped.

import { looksRandom, MIN_VALUE_LENGTH, type Credential } from "./credentials";
import type { Span } from "./formats";

const SAMPLE_LENGTH = MIN_VALUE_LENGTH;
const MIN_FRAGMENT_LENGTH = 16;
/** With samples this far apart, any fragment that is long enough to mask contains a whole sample. */
const SAMPLE_STEP = MIN_FRAGMENT_LENGTH - SAMPLE_LENGTH;
/** Values that share a sample, such as a vendor's prefix, are found by their other samples. */
const MAX_SHARING_A_SAMPLE = 8;
/** A shorter value counts only as a whole word. */
const MIN_EMBEDDED_LENGTH = 12;
/** Each character shifts the hash by five bits, so it drops out of these thirty bits after six more characters. */
const HASH_MASK = 2 ** 30 - 1;
const FILTER_SIZE = 2 ** 18;

interface Form {
  name: string;
  text: string;
  /** How much of the text's start is context, which stays readable. */
  prefixLength: number;
}

export class KnownValues {
  private readonly forms = new Map<string, Form>();
  private readonly samples = new Map<number, { form: Form; offset: number }[]>();
  /** Rules out most positions faster than the map could. */
  private readonly filter = new Uint8Array(FILTER_SIZE);

  /** A value keeps the first name that it was given, so its mask stays the same. */
  add({ name, value, prefix = "" }: Credential): void {
    if (this.forms.has(prefix + value)) return;
    for (const text of prefix ? [prefix + value] : [value, ...encodingsOf(value)]) {
      if (text.length >= SAMPLE_LENGTH && !this.forms.has(text))
        this.index({ name, text, prefixLength: prefix.length });
    }
  }

  find(text: string): Span[] {
    const spans: Span[] = [];
    if (!this.forms.size) return spans;
    let hash = 0;
    for (let at = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      if (!this.filter[hash % FILTER_SIZE]) continue;
      for (const { form, offset } of this.samples.get(hash) ?? []) {
        const sampleStart = at + 1 - SAMPLE_LENGTH;
        const previous = spans.at(-1);
        const isFound = previous && previous.end >= sampleStart - offset + form.text.length;
        const span =
          isFound && previous.start <= sampleStart - offset ? undefined : matchAround(text, sampleStart, form, offset);
        if (span) spans.push(span);
      }
    }
    return spans;
  }

  /** Returns the index at which the first characters of a known value end the text, or else the text's length. */
  startOfUnfinished(text: string): number {
    let start = text.length;
    for (const { text: value } of this.forms.values()) {
      const opening = value.slice(0, 3);
      let at = text.indexOf(opening, Math.max(0, text.length - value.length + 1));
      while (at >= 0 && !value.startsWith(text.slice(at))) at = text.indexOf(opening, at + 1);
      if (at >= 0) start = Math.min(start, at);
    }
    return start;
  }

  private index(form: Form): void {
    const { text } = form;
    this.forms.set(text, form);
    const lastOffset = text.length - SAMPLE_LENGTH;
    let isIndexed = false;
    for (let step = 0; step < lastOffset + SAMPLE_STEP; step += SAMPLE_STEP) {
      const offset = Math.min(step, lastOffset);
      let hash = 0;
      for (let at = offset; at < offset + SAMPLE_LENGTH; at++) hash = roll(hash, text.charCodeAt(at));
      const sharing = this.samples.get(hash) ?? [];
      const isCommon = sharing.length >= MAX_SHARING_A_SAMPLE || sharing.some((other) => other.form === form);
      if (isCommon && (isIndexed || offset < lastOffset)) continue;
      this.samples.set(hash, [...sharing, { form, offset }]);
      this.filter[hash % FILTER_SIZE] = 1;
      isIndexed = true;
    }
  }
}

function roll(hash: number, code: number): number {
  return ((hash << 5) ^ code) & HASH_MASK;
}

function matchAround(text: string, at: number, form: Form, offset: number): Span | undefined {
  const { name, text: value, prefixLength } = form;
  const origin = at - offset;
  let start = at;
  let end = at;
  while (start > origin && start > 0 && text[start - 1] === value[start - 1 - origin]) start--;
  while (end - origin < value.length && text[end] === value[end - origin]) end++;
  if (end - start < value.length) {
    const isFragment = !prefixLength && end - start >= MIN_FRAGMENT_LENGTH && looksRandom(text.slice(start, end));
    return isFragment ? { start, end, name } : undefined;
  }
  const isInsideWord = /[A-Za-z\d]/.test(text.charAt(end) + (prefixLength ? "" : text.charAt(start - 1)));
  if (isInsideWord && value.length - prefixLength < MIN_EMBEDDED_LENGTH) return undefined;
  return { start: start + prefixLength, end, name };
}

/** How programs commonly print a value: in JSON, in an address, and in base64. */
function encodingsOf(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const bytes = Buffer.from(value);
  // Within longer data, the value can start at any of the three bytes of a base64 group. The characters that also
  // encode neighbouring bytes are dropped.
  const embedded = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString("base64")
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  return [
    json,
    json.replaceAll("/", "\\/"),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ v: value }).toString().slice(2),
    bytes.toString("base64"),
    Buffer.from(`${value}\n`).toString("base64"),
    ...embedded.filter((text) => text.length >= MIN_EMBEDDED_LENGTH),
  ];
}
