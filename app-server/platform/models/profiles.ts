// What each provider and each family of models needs. A new provider or model is a row here, and no code elsewhere.

import type { Api } from "../../../shared/protocol/model";
import { mergeRules, type ModelRules } from "./rules";

export interface ProviderProfile {
  title: string;
  api: Api;
  /** Empty if each account has an address of its own. */
  baseUrl: string;
  /** The variable that replaces the address. */
  baseUrlEnv?: string;
  /** The variable in which the provider's own tools look for the address. A setting wins over it. */
  fallbackUrlEnv?: string;
  apiKeyEnv?: string;
  /** The default is a bearer token. */
  apiKeyHeader?: string;
  /** The page on which people create a key. */
  keysUrl?: string;
  /** A key can be had by signing in with a browser, in OpenRouter's way. */
  hasSignIn?: boolean;
  /** It needs no key, because the cloud's own tools or the editor hold the user's credentials. */
  hasOwnSignIn?: boolean;
  /** A provider under any name has this profile if its host and port match. */
  host?: RegExp;
  /** The server runs on the user's own hardware, and needs no key unless they have set one. */
  isLocal?: boolean;
  /** The first is the main model when there is a key and no choice. */
  suggestions: string[];
  /**
   * It has a web search of its own, in its usual API. At an address that is not its own, only `models` are assumed to
   * have it.
   */
  webSearch?: { priceUsd: number; models: RegExp };
  /** They hold for all of its models, and win over a family's. */
  rules?: ModelRules;
}

const OPENAI = {
  baseUrl: "https://api.openai.com/v1",
  baseUrlEnv: "OPENAI_BASE_URL",
  apiKeyEnv: "OPENAI_API_KEY",
  keysUrl: "https://platform.openai.com/api-keys",
};

export const PROVIDER_PROFILES = {
  anthropic: {
    title: "Anthropic",
    api: "anthropic",
    baseUrl: "https://api.anthropic.com",
    baseUrlEnv: "ANTHROPIC_BASE_URL",
    apiKeyEnv: "ANTHROPIC_API_KEY",
    keysUrl: "https://platform.claude.com/settings/keys",
    host: /^api\.anthropic\.com$/,
    webSearch: { priceUsd: 0.01, models: /^claude-/ },
    suggestions: ["claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5", "claude-fable-5-2"],
  },
  openai: {
    ...OPENAI,
    title: "OpenAI",
    api: "openai",
    host: /(^|\.)api\.openai\.com$/,
    webSearch: { priceUsd: 0.01, models: /^(gpt-\d|o\d)/ },
    suggestions: ["gpt-5.6-terra", "gpt-5.6-sol", "gpt-5.6-luna"],
    rules: { limitField: "max_completion_tokens", maxTools: 128 },
  },
  "openai-chat": { ...OPENAI, title: "OpenAI Chat Completions", api: "openai-chat", suggestions: [] },
  azure: {
    title: "Azure OpenAI",
    api: "openai",
    baseUrl: "",
    fallbackUrlEnv: "AZURE_OPENAI_ENDPOINT",
    apiKeyEnv: "AZURE_OPENAI_API_KEY",
    apiKeyHeader: "api-key",
    host: /\.azure\.(com|us|cn)$/,
    suggestions: [],
    rules: { limitField: "max_completion_tokens", maxTools: 128 },
  },
  openrouter: {
    title: "OpenRouter",
    api: "openai-chat",
    baseUrl: "https://openrouter.ai/api/v1",
    apiKeyEnv: "OPENROUTER_API_KEY",
    keysUrl: "https://openrouter.ai/settings/keys",
    hasSignIn: true,
    host: /(^|\.)openrouter\.ai$/,
    // The price depends on the model. OpenRouter reports what it has charged, so this serves only to reserve.
    webSearch: { priceUsd: 0.01, models: /\// },
    suggestions: ["anthropic/claude-sonnet-5.5", "openai/gpt-5.6-terra", "google/gemini-3.8-flash"],
    // OpenRouter translates these for each model itself.
    rules: { marksToolResults: true, effortWithTools: undefined, needsThoughtSignature: false },
  },
  gemini: {
    title: "Google Gemini",
    api: "openai-chat",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    apiKeyEnv: "GEMINI_API_KEY",
    keysUrl: "https://aistudio.google.com/apikey",
    host: /^generativelanguage\.googleapis\.com$/,
    suggestions: ["gemini-3.8-flash", "gemini-3.1-pro-preview"],
    rules: { simpleSchemas: true, maxTools: 512 },
  },
  deepseek: {
    title: "DeepSeek",
    api: "openai-chat",
    baseUrl: "https://api.deepseek.com/v1",
    apiKeyEnv: "DEEPSEEK_API_KEY",
    keysUrl: "https://platform.deepseek.com/api_keys",
    host: /^api\.deepseek\.com$/,
    suggestions: ["deepseek-v4-pro", "deepseek-flash"],
    rules: { needsReasoningContent: true, maxTools: 128 },
  },
  mistral: {
    title: "Mistral",
    api: "openai-chat",
    baseUrl: "https://api.mistral.ai/v1",
    apiKeyEnv: "MISTRAL_API_KEY",
    keysUrl: "https://console.mistral.ai/api-keys",
    host: /\.mistral\.ai$/,
    suggestions: ["mistral-medium-latest", "mistral-large-latest", "mistral-small-latest"],
    // It rejects every field that it does not know, and reports usage without being asked.
    rules: { needsReplyAfterTools: true, callIds: "nineCharacters", omit: ["stream_options", "reasoning_content"] },
  },
  xai: {
    title: "xAI",
    api: "openai-chat",
    baseUrl: "https://api.x.ai/v1",
    apiKeyEnv: "XAI_API_KEY",
    keysUrl: "https://console.x.ai",
    host: /(^|\.)api\.x\.ai$/,
    suggestions: ["grok-4.7", "grok-build-0.1"],
    rules: { maxTools: 200 },
  },
  groq: {
    title: "Groq",
    api: "openai-chat",
    baseUrl: "https://api.groq.com/openai/v1",
    apiKeyEnv: "GROQ_API_KEY",
    keysUrl: "https://console.groq.com/keys",
    host: /^api\.groq\.com$/,
    suggestions: ["openai/gpt-oss-120b", "qwen/qwen3.8-27b"],
    rules: { limitField: "max_completion_tokens", maxTools: 128, omit: ["reasoning_content"] },
  },
  bedrock: {
    title: "Amazon Bedrock",
    api: "bedrock",
    baseUrl: "https://bedrock-runtime.us-east-1.amazonaws.com",
    baseUrlEnv: "ANTHROPIC_BEDROCK_BASE_URL",
    apiKeyEnv: "AWS_BEARER_TOKEN_BEDROCK",
    hasOwnSignIn: true,
    suggestions: ["global.anthropic.claude-sonnet-5-6", "global.anthropic.claude-opus-5-6"],
  },
  vertex: {
    title: "Google Vertex AI",
    api: "vertex",
    baseUrl: "https://aiplatform.googleapis.com/v1",
    baseUrlEnv: "ANTHROPIC_VERTEX_BASE_URL",
    hasOwnSignIn: true,
    suggestions: ["claude-sonnet-5-6", "claude-opus-5-6"],
  },
  editor: {
    title: "The editor's models",
    api: "editor",
    baseUrl: "vscode://lm",
    hasOwnSignIn: true,
    // A connected window says which it has.
    suggestions: [],
    rules: { maxTools: 128, efforts: [] },
  },
  ollama: {
    title: "Ollama",
    api: "openai-chat",
    baseUrl: "http://localhost:11434/v1",
    fallbackUrlEnv: "OLLAMA_HOST",
    apiKeyEnv: "OLLAMA_API_KEY",
    host: /:11434$|^ollama\.com$/,
    isLocal: true,
    suggestions: [],
    rules: { simpleSchemas: true, takesReasoningText: true },
  },
  lmstudio: {
    title: "LM Studio",
    api: "openai-chat",
    baseUrl: "http://localhost:1234/v1",
    apiKeyEnv: "LM_API_TOKEN",
    host: /:1234$/,
    isLocal: true,
    suggestions: [],
    rules: { simpleSchemas: true },
  },
  llamacpp: {
    title: "llama.cpp",
    api: "openai-chat",
    baseUrl: "http://localhost:8080/v1",
    apiKeyEnv: "LLAMA_API_KEY",
    isLocal: true,
    suggestions: [],
    // It builds a grammar from the schemas, and goes on without one if a pattern or a bound is too much for it.
    rules: { simpleSchemas: true },
  },
  vllm: {
    title: "vLLM",
    api: "openai-chat",
    baseUrl: "http://localhost:8000/v1",
    apiKeyEnv: "VLLM_API_KEY",
    isLocal: true,
    suggestions: [],
    rules: { takesReasoningText: true },
  },
} as const satisfies Record<string, ProviderProfile>;

export type ProfileName = keyof typeof PROVIDER_PROFILES;

const UP_TO_HIGH = ["low", "medium", "high"] as const;

/**
 * Each row whose pattern matches a model's name applies, whoever serves the model, and later rows win. A pattern covers
 * later versions too, so that a new model is treated like the newest known one.
 */
const FAMILY_PROFILES: [name: RegExp, rules: ModelRules][] = [
  [/claude/, { needsLimit: true, needsCacheMarkers: true, outputLimit: 64_000 }],
  [/claude-3-haiku|claude-3-opus/, { outputLimit: 4096, efforts: [] }],
  [/claude-3[-.]5/, { outputLimit: 8192, efforts: [] }],
  [/claude-opus-4([-.][01])?(?![-.]\d(?!\d))/, { outputLimit: 32_000 }],
  [/claude-[a-z]+-(4[-.][6-9]|[5-9])(?!\d)/, { adaptiveThinking: true, outputLimit: 128_000 }],
  [/claude-[a-z]+-4[-.]6(?!\d)/, { efforts: [...UP_TO_HIGH, "max"] }],
  [/claude-(fable|mythos)-5[-.][1-9](?!\d)|claude-[a-z]+-(5[-.][5-9]|[6-9])(?!\d)/, { bindsReasoning: true }],
  [/claude-(fable|mythos-5[-.][1-9](?!\d)|(opus|sonnet|mythos)-(5[-.][5-9]|[6-9])(?!\d))/, { progressNotes: true }],

  [/(^|\/)(gpt-[5-9](?!.*-chat)|o\d|codex)/, { reasons: true, limitField: "max_completion_tokens" }],
  [/(^|\/)(gpt-5\.[4-9]|gpt-[6-9])(?!.*-chat)/, { effortWithTools: "none" }],
  [/(^|\/)(gpt-5\.3-codex|gpt-5\.[4-9]|gpt-[6-9])(?!.*-chat)/, { takesPhase: true }],
  [/(^|\/)gpt-[34]/, { efforts: [] }],
  [/(^|\/)gpt-(4\.1|oss|[5-9])|codex/, { editsWithPatches: true }],
  [/(^|\/)gpt-[5-9](?!.*-chat)/, { takesCustomTools: true }],
  [/gpt-oss/, { efforts: UP_TO_HIGH }],

  [/gemini/, { simpleSchemas: true, efforts: UP_TO_HIGH }],
  [/gemini-([3-9]|[a-z-]+-latest)/, { needsThoughtSignature: true }],

  [/deepseek-(v[4-9]|reasoner|flash)|mimo-v/, { needsReasoningContent: true }],
  [/minimax-m/, { takesThinkTags: true }],
  [/kimi-k[2-9]/, { callIds: "numbered" }],
  [/[a-z]stral|mixtral|pixtral/, { needsReplyAfterTools: true, callIds: "nineCharacters" }],
];

export function profileNamed(name: string): ProviderProfile | undefined {
  return Object.hasOwn(PROVIDER_PROFILES, name) ? PROVIDER_PROFILES[name as ProfileName] : undefined;
}

/** The profile of the server at an address, if the address alone tells. */
export function profileAt(baseUrl: string): ProfileName | undefined {
  const host = URL.canParse(baseUrl) ? new URL(baseUrl).host : "";
  return (Object.keys(PROVIDER_PROFILES) as ProfileName[]).find((name) => profileNamed(name)?.host?.test(host));
}

export function rulesOf(profile: ProfileName | undefined, model: string): ModelRules {
  const families = FAMILY_PROFILES.filter(([name]) => name.test(model.toLowerCase())).map(([, rules]) => rules);
  return mergeRules(...families, profile && profileNamed(profile)?.rules);
}
