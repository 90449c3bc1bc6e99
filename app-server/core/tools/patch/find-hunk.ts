// Finds the places in a file at which a hunk fits. A stricter way to match always wins over a looser one.

import { plainForm } from "../../files/look-alikes";
import { INDENT_CONVERSIONS } from "../editable-text";
import type { Hunk, HunkLine } from "./parse";

/** A place for a hunk. `lines` is the hunk with the indentation that the file has there. */
export interface Match {
  start: number;
  lines: HunkLine[];
}

/** A file's lines without their endings, in each of the forms that are compared. */
export class SearchedLines {
  private readonly forms = new Map<Form, string[]>();

  constructor(readonly lines: string[]) {}

  /** The index of the first line from `from` on that is the anchor, or else that holds it. */
  findAnchor(anchor: string, from: number): number {
    const wanted = unindented(anchor);
    const lines = this.inForm(unindented);
    const equal = lines.indexOf(wanted, from);
    if (equal >= 0) return equal;
    // `def total` must not stop at `def total_price`.
    const holds = (line: string): boolean =>
      line.includes(wanted) && !/^\w\w/.test(line.slice(line.indexOf(wanted) + wanted.length - 1));
    return lines.findIndex((line, index) => index >= from && holds(line));
  }

  /** All places at which the hunk reaches at least to the line `from`. */
  find({ lines, isAtEnd }: Hunk, from: number): Match[] {
    const search = (variant: HunkLine[], form: Form): Match[] =>
      this.startsOf(oldTexts(variant), form, from, isAtEnd).map((start) => ({ start, lines: variant }));
    const ways = [
      () => search(lines, exact),
      () => search(lines, loose),
      () => search(withSpaceRestored(lines), loose),
      ...INDENT_CONVERSIONS.map((convert) => () => search(mapTexts(lines, convert), loose)),
      () => search(lines, unindented).flatMap((match) => this.reindented(match) ?? []),
    ];
    for (const way of ways) {
      const matches = way();
      if (matches.length) return matches;
    }
    return [];
  }

  private startsOf(texts: string[], form: Form, from: number, isAtEnd: boolean): number[] {
    const lines = this.inForm(form);
    const wanted = texts.map(form);
    const textEnd = lines.findLastIndex((line) => line.trim() !== "") + 1;
    const starts = occurrences(lines, wanted, Math.max(0, (isAtEnd ? textEnd : from + 1) - wanted.length));
    return isAtEnd ? starts.slice(-1) : starts;
  }

  /** Undefined if the hunk's indentation differs from the file's in a way that leaves that of its new lines in doubt. */
  private reindented({ start, lines }: Match): Match | undefined {
    const pairs = lines
      .filter(({ sign }) => sign !== "+")
      .map(({ sign, text }, index) => ({ sign, text, own: this.lines[start + index] ?? "" }))
      .filter(({ text }) => text.trim())
      .map(({ sign, text, own }) => ({ sign, given: indentOf(text), own: indentOf(own) }));
    const removed = pairs.filter(({ sign }) => sign === "-");
    const added = lines.filter(({ sign, text }) => sign === "+" && text.trim());
    if (!added.length || (removed.length && removed.every(({ given, own }) => given === own))) return { start, lines };

    const [outermost] = pairs.toSorted((a, b) => a.given.length - b.given.length);
    if (!outermost) return undefined;
    const shift = (text: string): string => (text.trim() ? outermost.own + text.slice(outermost.given.length) : text);
    const isEven =
      pairs.every(({ given, own }) => outermost.own + given.slice(outermost.given.length) === own) &&
      added.every(({ text }) => text.startsWith(outermost.given));
    return isEven ? { start, lines: mapTexts(lines, shift) } : undefined;
  }

  private inForm(form: Form): string[] {
    const lines = this.forms.get(form) ?? this.lines.map(form);
    this.forms.set(form, lines);
    return lines;
  }
}

type Form = (line: string) => string;

const exact: Form = (line) => line;
const loose: Form = (line) => plainForm(line).trimEnd();
const unindented: Form = (line) => plainForm(line).trim();

/** It is Knuth, Morris and Pratt's search, because a plain one takes minutes in a large file of equal lines. */
function occurrences(lines: string[], wanted: string[], from: number): number[] {
  const fallbacks = [0];
  function advance(matched: number, line: string | undefined): number {
    let length = matched;
    while (length > 0 && wanted[length] !== line) length = fallbacks[length - 1] ?? 0;
    return wanted[length] === line ? length + 1 : 0;
  }
  for (const line of wanted.slice(1)) fallbacks.push(advance(fallbacks.at(-1) ?? 0, line));
  const starts = [];
  for (let index = from, matched = 0; index < lines.length; index++) {
    matched = advance(matched, lines[index]);
    if (matched === wanted.length) starts.push(index + 1 - matched);
  }
  return starts;
}

export function oldTexts(lines: HunkLine[]): string[] {
  return lines.flatMap(({ sign, text }) => (sign === "+" ? [] : text));
}

/** If a model leaves out the space before an unchanged line, the first space of its indentation is read as that. */
function withSpaceRestored(lines: HunkLine[]): HunkLine[] {
  return lines.map(({ sign, text }) => ({ sign, text: sign === " " ? ` ${text}` : text }));
}

function mapTexts(lines: HunkLine[], change: (text: string) => string): HunkLine[] {
  return lines.map(({ sign, text }) => ({ sign, text: change(text) }));
}

function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}
