import type { PageRange, PdfJob, PdfText } from "../../platform/media/pdf-thread";
import { DecodingLimit, runInThread } from "../../platform/media/thread";
import { ToolError } from "./tool";

const MAX_PAGES = 20;
const MAX_CHARACTERS = 38_000;
const RANGE = /^(\d+)(?:\s*([-–])\s*(\d*))?$/;

const PROBLEMS = {
  encrypted: "is encrypted, and cannot be read without its password. Ask the user for a copy that has none.",
  damaged: "is a damaged PDF, and cannot be read.",
};
const NO_TEXT =
  "(A page with no text is probably a scan or a drawing. To see it, turn it into an image, as `pdftoppm -png` does, and Read that.)";

/** The text of a PDF's pages, with a note on how to read on. `wanted` is a list such as `1-3,7,12-`. */
export async function readPdf(name: string, bytes: Uint8Array, wanted = "", signal?: AbortSignal): Promise<string> {
  const job: PdfJob = { bytes, ranges: rangesIn(wanted), maxPages: MAX_PAGES, maxCharacters: MAX_CHARACTERS };
  const result = await runInThread<PdfText>("pdf-thread", job, signal).catch((error: unknown): PdfText => {
    if (error instanceof DecodingLimit) throw new ToolError(`${name} was not read: ${error.message}. Try other pages.`);
    return { problem: "damaged" };
  });
  if (result.problem) throw new ToolError(`${name} ${PROBLEMS[result.problem]}`);
  const { pageCount, pages, rest } = result;
  if (!pages.length) throw new ToolError(`${name} has only ${pageCount} ${pageCount === 1 ? "page" : "pages"}.`);

  const shown = pages.map(
    ({ number, text = "(This page is damaged.)" }) => `--- Page ${number} of ${pageCount} ---\n${text || "(No text.)"}`,
  );
  if (pages.some(({ text }) => text === "")) shown.push(NO_TEXT);
  const next = rest.map(({ from, to }) => (from === to ? from : `${from}-${to}`)).join(",");
  if (next) shown.push(`(One call gives up to ${MAX_PAGES} pages, or fewer long ones. Continue with pages="${next}".)`);
  return shown.join("\n");
}

function rangesIn(text: string): PageRange[] {
  return (text.trim() || "1-").split(",").map((part) => {
    const [, first, dash, last] = RANGE.exec(part.trim()) ?? [];
    const from = Number(first);
    const to = dash ? Number(last || Infinity) : from;
    if (from >= 1 && to >= from) return { from, to };
    throw new ToolError('Give pages as "3", "1-5" or "2,7-9", counting from 1.');
  });
}
