// The entry point of the thread that extracts the text of a PDF's pages. See thread.ts.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { getDocumentProxy } from "unpdf";
import { textHead } from "../../../shared/util/truncate";

export interface PageRange {
  from: number;
  to: number;
}

export interface PdfJob {
  bytes: Uint8Array;
  ranges: PageRange[];
  maxPages: number;
  /** A page that would pass this total is left out, unless it is the first. */
  maxCharacters: number;
}

export type PdfText =
  | { problem: "encrypted" | "damaged" }
  | {
      problem?: undefined;
      pageCount: number;
      /** A damaged page has no `text`. */
      pages: { number: number; text?: string }[];
      /** What a limit has left out of the ranges. */
      rest: PageRange[];
    };

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

const MAX_PAGE_CHARACTERS = 1_000_000;

/** A Chinese, Japanese or Korean font may name a standard table of characters, and its text is lost without that. */
class CharacterMaps {
  private maps: Record<string, string> | undefined;

  async fetch({ name }: { name: string }): Promise<{ cMapData: Uint8Array; isCompressed: boolean }> {
    this.maps ??= JSON.parse(readFileSync(join(__dirname, "pdf-cmaps.json"), "utf8")) as Record<string, string>;
    return { cMapData: new Uint8Array(Buffer.from(this.maps[name] ?? "", "base64")), isCompressed: true };
  }
}

async function extract({ bytes, ranges, maxPages, maxCharacters }: PdfJob): Promise<PdfText> {
  const pdf = await getDocumentProxy(bytes, { verbosity: 0, CMapReaderFactory: CharacterMaps });
  const pageCount = pdf.numPages;
  const present = ranges
    .filter(({ from }) => from <= pageCount)
    .map(({ from, to }) => ({ from, to: Math.min(to, pageCount) }));
  const pages: { number: number; text?: string }[] = [];
  let size = 0;
  for (const [index, { from, to }] of present.entries()) {
    for (let number = from; number <= to; number++) {
      const isFull = pages.length === maxPages;
      const text = isFull ? "" : await textOf(pdf, number).catch(() => undefined);
      size += text?.length ?? 0;
      if (isFull || (pages.length && size > maxCharacters))
        return { pageCount, pages, rest: [{ from: number, to }, ...present.slice(index + 1)] };
      pages.push({ number, text });
    }
  }
  return { pageCount, pages, rest: [] };
}

/** What was typed into a form is no part of the page's own text. */
async function textOf(pdf: Pdf, number: number): Promise<string> {
  const page = await pdf.getPage(number);
  const { items } = await page.getTextContent();
  const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
  const annotations = (await page.getAnnotations()) as { fieldName?: string; fieldValue?: string | string[] }[];
  const fields = annotations
    .filter(({ fieldValue }) => fieldValue?.length)
    .map(({ fieldName, fieldValue }) => `(Form field ${fieldName}: ${String(fieldValue)})`);
  return textHead([text, ...fields].join("\n").trim(), MAX_PAGE_CHARACTERS);
}

void extract(workerData as PdfJob)
  .catch(({ name }: Error): PdfText => ({ problem: name === "PasswordException" ? "encrypted" : "damaged" }))
  .then((text) => parentPort?.postMessage(text));
