// Images and PDFs, for every tool that may meet one.

import * as z from "zod";
import type { Blobs } from "../../platform/store/side-tables";
import { imageTypeOf } from "./documents";
import type { ToolResult } from "./tool";

export const MAX_MEDIA_BYTES = 100 * 1024 * 1024;

/** Models also write a single page as a number. */
export const Pages = z.coerce.string<string>().optional();

/** Readers accept other bytes before a PDF's header, but a source file that only mentions the header is no PDF. */
function isPdf(bytes: Uint8Array, isLabelledPdf = false): boolean {
  const start = Buffer.from(bytes.subarray(0, 1024)).toString("latin1");
  return isLabelledPdf ? start.includes("%PDF-") : start.startsWith("%PDF-");
}

interface Media {
  name: string;
  bytes: Uint8Array;
  /** Its name or its content type says so. */
  isLabelledPdf?: boolean;
  pages?: string;
}

/** Undefined if the content is neither an image nor a PDF. */
export async function readMedia(
  blobs: Blobs,
  { name, bytes, isLabelledPdf, pages }: Media,
  signal?: AbortSignal,
): Promise<ToolResult | undefined> {
  if (imageTypeOf(bytes)) {
    const { text, image } = await (await import("./images")).storeImage(blobs, name, bytes, signal);
    return { output: text, images: [image] };
  }
  if (!isPdf(bytes, isLabelledPdf)) return undefined;
  return { output: await (await import("./pdf")).readPdf(name, bytes, pages, signal) };
}
