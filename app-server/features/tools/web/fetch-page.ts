import { convert } from "html-to-text";
import { messageOf } from "../../../../shared/protocol/errors";
import { textHead } from "../../../../shared/util/truncate";
import { ToolError, type ToolContext } from "../../../core/tools/tool";
import { isBinary } from "../../../platform/environment/text";

const MAX_BYTES = 5 * 1024 * 1024;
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
export async function fetchPage(approved: URL, { services, signal: stop }: ToolContext): Promise<string> {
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
    if (!location) return textOf(response, url);
    await response.body?.cancel();
    if (!URL.canParse(location, url.href))
      throw new ToolError(
        `${url.href} redirects to ${JSON.stringify(textHead(location, 200))}, which is not a valid URL.`,
      );
    url = new URL(location, url);
    if (url.host !== approved.host) return `It redirects to another host. To follow, call WebFetch with ${url.href}`;
  }
  throw new ToolError(`${approved.href} redirects more than ${MAX_REDIRECTS} times.`);
}

async function textOf(response: Response, url: URL): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) throw new ToolError(`${url.href} is over the limit of 5 MiB.`);
  }
  const bytes = Buffer.concat(chunks);
  const type = response.headers.get("content-type") ?? "";
  if (isBinary(bytes) || /^(image|audio|video)\/|pdf/i.test(type))
    throw new ToolError(`${url.href} is not text (${type}).`);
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
