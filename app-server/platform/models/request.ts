import type { Api, Effort, Image, ReplyPart, ToolDefinition } from "../../../shared/protocol/model";
import type { ModelSettings, ProviderSettings, Settings } from "../settings/schema";
import type { ModelFacts } from "./catalogue/facts";
import type { AskEditorModel } from "./editor-models";
import type { ProfileName } from "./profiles";
import type { Reply } from "./reply";
import type { ModelRules } from "./rules";

/** The one message type. Provider formats exist only inside the adapters. */
export type ModelMessage =
  | { role: "user"; text: string; images?: Image[] }
  | AssistantMessage
  | { role: "tool"; callId: string; text: string; isError: boolean; images?: Image[] };

export type AssistantMessage = {
  role: "assistant";
  model: string;
  parts: ReplyPart[];
  /** The instructions, the tools or an earlier message have changed since the model wrote this. */
  hasNewPrefix?: boolean;
};

export interface ModelRequest {
  system: string;
  tools: ToolDefinition[];
  messages: readonly ModelMessage[];
  /** Base64 by blob id. An image that is not here is one that this model cannot take. */
  imageData?: ReadonlyMap<string, string>;
  effort: Effort;
  /** The model is given the provider's own web search, in place of `tools`. */
  searchesWeb?: boolean;
  /** Where a command would start, from the working folder. A patch that is sent as a command starts there too. */
  shellFolder?: string;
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
  profile: ProfileName | undefined;
  rules: ModelRules;
  facts: ModelFacts;
  priceList: Settings["priceList"];
  baseUrl: string;
  apiKey: string | undefined;
  headers: Record<string, string>;
  /** Set if requests go through a proxy, or need further certificate authorities. */
  fetch: typeof fetch | undefined;
  /** Set for Bedrock and Vertex. */
  cloud?: { region: string; project?: string; awsProfile?: string };
  /** Set for a model of the editor's. */
  askEditor?: AskEditorModel;
}

/** Speaks one API. The body is made apart from sending it, so that two sets of rules can be compared. */
export interface Adapter<Body extends object = object> {
  bodyOf(endpoint: Endpoint, request: ModelRequest): Body;
  /** Streams what comes back into `reply`. It sets `stopReason` only on proof of a whole reply. */
  stream(endpoint: Endpoint, body: Body, reply: Reply, signal: AbortSignal): Promise<void>;
}

/** What Tiller asks for where it must send a limit. The two highest efforts need more room to think. */
const DEFAULT_LIMITS = { usual: 32_000, highestEfforts: 64_000 };
/** Models that are sent no limit stop by this length. */
const LONGEST_REPLY_TOKENS = 128_000;

/** The output limit to send, if any. */
export function outputLimitOf({ api, rules, maxOutputTokens }: Endpoint, effort: Effort): number | undefined {
  const byDefault = effort === "xhigh" || effort === "max" ? DEFAULT_LIMITS.highestEfforts : DEFAULT_LIMITS.usual;
  const needsLimit = rules.needsLimit || api === "anthropic" || api === "bedrock" || api === "vertex";
  const wanted = maxOutputTokens ?? (needsLimit ? byDefault : undefined);
  return wanted && Math.min(wanted, rules.outputLimit ?? wanted);
}

export function longestReplyOf(endpoint: Endpoint, effort: Effort): number {
  return outputLimitOf(endpoint, effort) ?? endpoint.rules.outputLimit ?? LONGEST_REPLY_TOKENS;
}

/**
 * A part's provider-specific form, if this model made it and can still read it. Signatures and encrypted reasoning fail
 * anywhere else.
 */
export function nativeFor({ ref, rules }: Endpoint, message: AssistantMessage, part: ReplyPart): unknown {
  const isReadable = message.model === ref && !(rules.bindsReasoning && message.hasNewPrefix);
  return isReadable ? part.native : undefined;
}

/**
 * The end of this request, and the end of the one before it. Claude looks only 20 blocks back from a marker for what it
 * has cached, and one reply with many calls adds more than that.
 */
export function messagesToCache<Message extends { role: string }>(messages: Message[]): Message[] {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  return [messages[lastReply - 1], messages.at(-1)].filter((message) => message !== undefined);
}

/** Moves the images of tools' results into messages of the user, which follow the last of those results. */
export function withTextOnlyResults(messages: readonly ModelMessage[]): ModelMessage[] {
  const moved: ModelMessage[] = [];
  return messages.flatMap((message, index) => {
    if (message.role !== "tool") return message;
    const { callId, images } = message;
    if (images?.length) moved.push({ role: "user", text: `(From the tool call ${callId}.)`, images });
    return [{ ...message, images: [] }, ...(messages[index + 1]?.role === "tool" ? [] : moved.splice(0))];
  });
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
  const whole = sent.length < images.length ? `${text}\n(An image is left out: this model cannot take it.)` : text;
  // Several providers reject blank text, in this request and every later one.
  return { text: /\S/.test(whole) ? whole : "(No text.)", images: sent };
}

/** What it takes to ask a provider for its list. */
export type Server = Pick<
  Endpoint,
  "provider" | "api" | "profile" | "baseUrl" | "apiKey" | "apiKeyHeader" | "headers" | "query" | "fetch"
>;
