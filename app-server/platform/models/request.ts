import type { Api, Effort, Image, ReplyPart, ToolDefinition } from "../../../shared/protocol/model";
import type { ModelSettings, ProviderSettings } from "../settings/schema";
import type { Reply } from "./reply";

/** The one message type. Provider formats exist only inside the adapters. */
export type ModelMessage =
  | { role: "user"; text: string; images?: Image[] }
  | { role: "assistant"; model: string; parts: ReplyPart[] }
  | { role: "tool"; callId: string; text: string; isError: boolean; images?: Image[] };

export interface ModelRequest {
  system: string;
  tools: ToolDefinition[];
  messages: readonly ModelMessage[];
  /** Base64 by blob id. An image that is not here is one that this model cannot take. */
  imageData?: ReadonlyMap<string, string>;
  effort: Effort;
  /** The same for requests that share a prefix. */
  cacheKey: string;
}

/** All that is needed to reach one model. It holds the key, so it is never logged. */
export interface Endpoint
  extends ModelSettings, Pick<ProviderSettings, "apiKeyHeader" | "query" | "firstTokenSeconds" | "silenceSeconds"> {
  /** `PROVIDER/MODEL`. */
  ref: string;
  provider: string;
  model: string;
  api: Api;
  baseUrl: string;
  apiKey: string | undefined;
  headers: Record<string, string>;
  /** Set if requests go through a proxy, or need further certificate authorities. */
  fetch: typeof fetch | undefined;
}

/** Sends a request, and streams what comes back into `reply`. It sets `stopReason` only on proof of a whole reply. */
export type Adapter = (endpoint: Endpoint, request: ModelRequest, reply: Reply, signal: AbortSignal) => Promise<void>;

/**
 * Anthropic's API requires a limit, so this one is sent. The other APIs are sent none, and their models stop by this
 * length.
 */
const DEFAULT_MAX_OUTPUT_TOKENS: Record<Api, number> = { anthropic: 32_000, openai: 128_000, "openai-chat": 128_000 };

export function maxOutputTokensOf({ api, maxOutputTokens }: Endpoint): number {
  return maxOutputTokens ?? DEFAULT_MAX_OUTPUT_TOKENS[api];
}

/** A part's provider-specific form, if this model made it. Signatures and encrypted reasoning fail anywhere else. */
export function nativeFor(endpoint: Endpoint, message: { model: string }, part: ReplyPart): unknown {
  return message.model === endpoint.ref ? part.native : undefined;
}

export interface Content {
  text: string;
  images: { mediaType: string; data: string; url: string }[];
}

export function contentOf(
  { text, images = [] }: { text: string; images?: Image[] },
  { imageData }: ModelRequest,
): Content {
  const sent = images.flatMap(({ blobId, mediaType }) => {
    const data = imageData?.get(blobId);
    return data ? [{ mediaType, data, url: `data:${mediaType};base64,${data}` }] : [];
  });
  return {
    text: sent.length < images.length ? `${text}\n(An image is left out: this model cannot take it.)` : text,
    images: sent,
  };
}
