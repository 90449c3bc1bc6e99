import { convert } from "html-to-text";
import { messageOf } from "../../../../shared/protocol/errors";
import { textHead } from "../../../../shared/util/truncate";
import { MAX_MEDIA_BYTES, readMedia } from "../../../core/tools/media";
import { ToolError, type ToolContext, type ToolResult } from "../../../core/tools/tool";
import { isBinary } from "../../../platform/environment/text";

const MAX_TEXT_BYTES = 5 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const TIMEOUT_MS = 60_000;

const AS_TEXT = {
  wordwrap: false as const,
  limits: { maxDepth: 200 },
  selectors: [
    ...["img", "svg", "nav"].map((selector) => ({ selector, format: "skip" })),
    ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
    { selector: "a", options: { hideLinkHrefIfSameAsText: true } },
    { selector: "table", format: "dataTable", options: { uppercaseHeaderCells: false } },
  ],
};

/** Follows redirects within the host that was approved. Another host needs a new call, with its own approval. */
export async function fetchPage(approved: URL, pages: string | undefined, context: ToolContext): Promise<ToolResult> {
  const { services, signal: stop } = context;
  const send = (await services.network.fetchFor((await services.settings.user()).settings.network)) ?? fetch;
  const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
  let url = approved;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await send(url.href, {
      signal,
      redirect: "manual",
      headers: { accept: "text/markdown, text/html;q=0.9, */*;q=0.8" },
    }).catch((error: Error) => {
      throw new ToolError(`Cannot fetch ${url.href}: ${messageOf(error.cause ?? error)}`);
    });
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    if (!location) return resultOf(response, url, pages, context);
    await response.body?.cancel();
    if (!URL.canParse(location, url.href))
      throw new ToolError(
        `${url.href} redirects to ${JSON.stringify(textHead(location, 200))}, which is not a valid URL.`,
      );
    url = new URL(location, url);
    if (url.host !== approved.host)
      return { output: `It redirects to another host. To follow, call WebFetch with ${url.href}` };
  }
  throw new ToolError(`${approved.href} redirects more than ${MAX_REDIRECTS} times.`);
}

async function resultOf(
  response: Response,
  url: URL,
  pages: string | undefined,
  { services, signal }: ToolContext,
): Promise<ToolResult> {
  const type = response.headers.get("content-type") ?? "";
  const bytes = await bodyOf(response, url, /^text\/|json|xml/i.test(type) ? MAX_TEXT_BYTES : MAX_MEDIA_BYTES);
  const file = { name: url.href, bytes, isLabelledPdf: /pdf/i.test(type), pages };
  const media = response.ok && (await readMedia(services.store.blobs, file, signal));
  return media || { output: textOf(response, url, type, bytes) };
}

export async function bodyOf(response: Response, url: URL, maxBytes = MAX_TEXT_BYTES): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(url, maxBytes);
  }
  return Buffer.concat(chunks);
}

function tooLarge(url: URL, maxBytes: number): ToolError {
  return new ToolError(`${url.href} is over the limit of ${maxBytes / 1024 ** 2} MiB.`);
}

function textOf(response: Response, url: URL, type: string, bytes: Buffer): string {
  if (isBinary(bytes))
    throw new ToolError(`${url.href} is not text, a PDF, or a PNG, JPEG, GIF or WebP image (${type}).`);
  if (bytes.length > MAX_TEXT_BYTES) throw tooLarge(url, MAX_TEXT_BYTES);
  const text = decoderFor(type).decode(bytes);
  const readable = /html/i.test(type) ? convert(text, AS_TEXT) : text;
  if (!response.ok)
    throw new ToolError(`${url.href} answered with status ${response.status}.\n${textHead(readable, 2000)}`);
  return readable;
}

/** An unknown charset is ignored, as in a browser. */
function decoderFor(contentType: string): TextDecoder {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1]);
  } catch {
    return new TextDecoder();
  }
}
