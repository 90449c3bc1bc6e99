// Reads the providers' own lists of models.

import * as z from "zod";
import type { Server } from "../request";
import { EFFORT_LEVELS } from "../rules";
import type { ListedModel, Price, Rate } from "./facts";
import { Dollars, Flag, lenient, listOf, Name, Names, readList, TokenLimit } from "./fields";

/** OpenAI's list, and many like it, tell a model's kind only by its name. */
const NOT_FOR_CHAT =
  /embed|rerank|moderation|guard|whisper|transcribe|orpheus|dall-e|sora|imagine|realtime|(^|[-/])(tts|audio|image|live|ocr)\b|^(babbage|davinci)|turbo-instruct/i;

const Supported = lenient(z.object({ supported: z.boolean() }).transform(({ supported }) => supported));
/** OpenRouter's rates are for one token, in text. A router that has no fixed price gives -1. */
const PerToken = z
  .string()
  .regex(/\d/)
  .transform((text) => Number((Number(text) * 1e6).toPrecision(12)))
  .pipe(Dollars);
const OpenRouterRates = z.object({
  prompt: lenient(PerToken),
  completion: lenient(PerToken),
  input_cache_read: lenient(PerToken),
  input_cache_write: lenient(PerToken),
});
/** xAI's rates are in cents for a hundred million tokens. */
const XaiRate = lenient(
  z
    .number()
    .positive()
    .transform((cents) => cents / 10_000)
    .pipe(Dollars),
);

/** Nearly every provider answers with `{ data: [{ id }] }`, and adds fields of its own. */
const Entry = z.object({
  id: Name,
  name: lenient(Name),
  aliases: Names,
  owned_by: lenient(z.string()),
  // Anthropic
  display_name: lenient(Name),
  max_input_tokens: TokenLimit,
  max_tokens: TokenLimit,
  lifecycle: lenient(z.string()),
  // OpenRouter and xAI
  context_length: TokenLimit,
  top_provider: lenient(z.object({ context_length: TokenLimit, max_completion_tokens: TokenLimit })),
  architecture: lenient(z.object({ input_modalities: Names })),
  supported_parameters: Names,
  reasoning: lenient(z.object({ supported_efforts: lenient(listOf(Name)) })),
  pricing: lenient(
    OpenRouterRates.extend({
      overrides: lenient(
        listOf(OpenRouterRates.extend({ min_prompt_tokens: TokenLimit, utc_start: lenient(z.number()) })),
      ),
    }),
  ),
  prompt_text_token_price: XaiRate,
  cached_prompt_text_token_price: XaiRate,
  completion_text_token_price: XaiRate,
  long_context_threshold: TokenLimit,
  prompt_text_token_price_long_context: XaiRate,
  cached_prompt_text_token_price_long_context: XaiRate,
  completion_text_token_price_long_context: XaiRate,
  // Groq
  active: Flag,
  context_window: TokenLimit,
  max_completion_tokens: TokenLimit,
  // Mistral
  max_context_length: TokenLimit,
  // vLLM
  max_model_len: TokenLimit,
  // llama.cpp, whose `n_ctx_train` is not the window in use
  meta: lenient(z.object({ n_ctx: TokenLimit })),
  capabilities: lenient(
    z.object({
      // Anthropic
      image_input: Supported,
      effort: lenient(
        z.object({ low: Supported, medium: Supported, high: Supported, xhigh: Supported, max: Supported }),
      ),
      thinking: lenient(z.object({ types: z.object({ adaptive: Supported }) })),
      // xAI
      reasoning_effort: Names,
      // Mistral
      completion_chat: Flag,
      function_calling: Flag,
      vision: Flag,
    }),
  ),
});
type Entry = z.infer<typeof Entry>;

/** Together answers with a bare array. */
const List = z.union([z.object({ data: listOf(Entry) }).transform(({ data }) => data), listOf(Entry)]);

const GeminiList = z.object({
  models: listOf(
    z.object({
      name: Name,
      displayName: lenient(Name),
      inputTokenLimit: TokenLimit,
      outputTokenLimit: TokenLimit,
      supportedGenerationMethods: Names,
    }),
  ),
});

export function readModels(answer: unknown, server: Server): ListedModel[] {
  return readList(List, answer)
    .filter(({ id, active, lifecycle }) => !NOT_FOR_CHAT.test(id) && active !== false && lifecycle !== "retired")
    .filter(({ capabilities }) => capabilities?.completion_chat !== false)
    .map((entry) => modelOf(entry, server));
}

function modelOf(entry: Entry, { profile }: Server): ListedModel {
  const { id, capabilities, top_provider: top, owned_by: owner } = entry;
  const namedEfforts = entry.reasoning?.supported_efforts ?? capabilities?.reasoning_effort;
  const efforts = EFFORT_LEVELS.filter((level) => capabilities?.effort?.[level] ?? namedEfforts?.includes(level));
  const outputLimit = entry.max_completion_tokens ?? top?.max_completion_tokens ?? entry.max_tokens;
  const adaptiveThinking = capabilities?.thinking?.types.adaptive;
  return {
    id,
    aliases: entry.aliases,
    name: entry.display_name ?? entry.name,
    contextWindow:
      entry.max_input_tokens ??
      entry.max_model_len ??
      entry.meta?.n_ctx ??
      top?.context_length ??
      entry.context_length ??
      entry.context_window ??
      entry.max_context_length,
    rules: {
      ...(outputLimit && { outputLimit }),
      // A model that lists no effort still takes a budget of thinking tokens in its place.
      ...(efforts.length > 0 && { efforts }),
      ...(adaptiveThinking !== undefined && { adaptiveThinking }),
    },
    takesImages:
      capabilities?.image_input ?? capabilities?.vision ?? entry.architecture?.input_modalities?.includes("image"),
    callsTools: capabilities?.function_calling ?? entry.supported_parameters?.includes("tools"),
    // Other services use OpenRouter's field names with other units.
    price: profile === "openrouter" ? openRouterPriceOf(entry) : xaiPriceOf(entry),
    servedBy: owner === "llamacpp" || owner === "vllm" ? owner : undefined,
  };
}

function openRouterPriceOf({ pricing }: Entry): Price | undefined {
  // The overrides for times of day are left out, since each reply reports its own cost.
  const overrides = pricing?.overrides?.filter(({ utc_start }) => utc_start === undefined) ?? [];
  const rateOf = (kind: keyof z.infer<typeof OpenRouterRates>): Rate | undefined => {
    const base = pricing?.[kind];
    const tiers = overrides.flatMap(({ min_prompt_tokens: start, [kind]: price }) =>
      start && price !== undefined ? { start, price } : [],
    );
    return base !== undefined && tiers.length ? { base, tiers } : base;
  };
  const input = rateOf("prompt");
  const output = rateOf("completion");
  if (input === undefined || output === undefined) return undefined;
  return [{ input, output, cacheRead: rateOf("input_cache_read"), cacheWrite: rateOf("input_cache_write") }];
}

function xaiPriceOf(entry: Entry): Price | undefined {
  const { long_context_threshold: start } = entry;
  const rateOf = (kind: "prompt" | "cached_prompt" | "completion"): Rate | undefined => {
    const base = entry[`${kind}_text_token_price`];
    const price = entry[`${kind}_text_token_price_long_context`];
    // xAI's higher rate begins at the threshold, and a tier begins above its start.
    return base && start && price ? { base, tiers: [{ start: start - 1, price }] } : base;
  };
  const input = rateOf("prompt");
  const output = rateOf("completion");
  return input && output ? [{ input, output, cacheRead: rateOf("cached_prompt") }] : undefined;
}

export function readGeminiModels(answer: unknown): ListedModel[] {
  return readList(GeminiList, answer)
    .models.filter((entry) => entry.supportedGenerationMethods?.includes("generateContent"))
    .filter(({ name }) => !NOT_FOR_CHAT.test(name))
    .map(({ name, displayName, inputTokenLimit, outputTokenLimit: outputLimit }) => ({
      id: name.replace(/^models\//, ""),
      name: displayName,
      contextWindow: inputTokenLimit,
      rules: outputLimit ? { outputLimit } : {},
    }));
}
