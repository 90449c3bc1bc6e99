// What the three wire formats share.

import { imageSize } from "image-size";
import assert from "node:assert/strict";
import type { Reply, SeenRequest } from "./script";

/** Every reply reports these counts. The input includes the cached tokens. */
export const TOKENS = { input: 1200, cached: 1000, output: 50 };

export interface Streamed {
  id: string;
  model: string;
  /** The request that is being answered. */
  body;
  reasoning?: string;
  text?: string;
  sources?: Reply["sources"];
  calls: { id: string; name: string; json: string }[];
}

/** Where a script may pause or break off: after the text, before the calls. */
export const AFTER_TEXT = Symbol("after text");

export interface Wire {
  path: string;
  keyOf(headers): string | undefined;
  /** Throws at what the real API would refuse. */
  read(body): Pick<SeenRequest, "system" | "tools" | "messages">;
  frames(reply: Streamed): Iterable<string | typeof AFTER_TEXT>;
  error(message: string): unknown;
}

export const namedFrame = (type: string, fields = {}) =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
export const wordsOf = (text = "") => text.match(/\s*\S+|\s+/g) ?? [];
export const halvesOf = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
export const sealOf = (reasoning: string) => Buffer.from(reasoning).toString("base64");
export const bearerOf = (headers) => headers.authorization?.replace(/^Bearer /, "");

/** Content that is text, or a list of text and image parts, in any of the three spellings. */
export function contentOf(content) {
  if (!Array.isArray(content)) return { text: content ?? "", images: [] };
  const images = content.flatMap(({ source, image_url }) => {
    const url = source ? `data:${source.media_type};base64,${source.data}` : (image_url?.url ?? image_url);
    if (!url) return [];
    const [, type, data] = /^data:image\/(\w+);base64,(.*)$/.exec(url);
    assert.equal(
      imageSize(Buffer.from(data, "base64")).type,
      type.replace("jpeg", "jpg"),
      "the image is not of its stated type",
    );
    assert.ok(data.length <= 5 * 1024 * 1024, "the image is over 5 MB");
    return data;
  });
  return { text: content.map(({ text = "" }) => text).join(""), images };
}

/** The tools that the provider runs itself. Each API has its own type for a web search, with its own fields. */
export function searchToolsIn({ tools = [] }, type: string, fields: string[]) {
  const own = tools.filter((tool) => ![undefined, "function", "custom"].includes(tool.type));
  for (const tool of own) {
    assert.equal(tool.type, type, "the type of a server tool is unknown");
    for (const field of Object.keys(tool)) assert.ok(["type", ...fields].includes(field), `${field} is unknown`);
  }
  return own;
}
