import type { Api, Effort, ReplyPart, ToolDefinition } from "../../../shared/protocol/model";
import type { ModelSettings } from "../settings/schema";
import type { Reply } from "./reply";

/** The one message type. Provider formats exist only inside the adapters. */
export type ModelMessage =
  | { role: "user"; text: string }
  | { role: "assistant"; model: string; parts: ReplyPart[] }
  | { role: "tool"; callId: string; text: string; isError: boolean };

export interface ModelRequest {
  system: string;
  tools: ToolDefinition[];
  messages: readonly ModelMessage[];
  effort: Effort;
  /** The same for requests that share a prefix. */
  cacheKey: string;
}

/** All that is needed to reach one model. It holds the key, so it is never logged. */
export interface Endpoint extends ModelSettings {
  /** `PROVIDER/MODEL`. */
  ref: string;
  provider: string;
  model: string;
  api: Api;
  baseUrl: string;
  apiKey: string | undefined;
  headers: Record<string, string>;
}

/** Sends a request, and streams what comes back into `reply`. It sets `stopReason` only on proof of a whole reply. */
export type Adapter = (endpoint: Endpoint, request: ModelRequest, reply: Reply, signal: AbortSignal) => Promise<void>;

/** A part's provider-specific form, if this model made it. Signatures and encrypted reasoning fail anywhere else. */
export function nativeFor(endpoint: Endpoint, message: { model: string }, part: ReplyPart): unknown {
  return message.model === endpoint.ref ? part.native : undefined;
}
