// What a server's rejection suggests about the rules for its model.

import { longestReplyOf, outputLimitOf, type Endpoint, type ModelRequest } from "../request";
import { EFFORT_LEVELS, type ModelRules, type OptionalField } from "../rules";
import { isMcpTool } from "../tools";
import { causeOf, sizesAgainstRateLimit, type Cause } from "./causes";
import type { ErrorReport } from "./report";

export interface Lesson {
  rules: ModelRules;
  /** It follows from this request's size or from today's balance, so it is not remembered. */
  isForThisRequest?: boolean;
}

/** No change to the request helps with these. */
const BEYOND_THE_REQUEST: Cause[] = [
  "badKey",
  "needsWorkspace",
  "quotaUsedUp",
  "rateLimit",
  "overloaded",
  "noTools",
  "declined",
  "garbledCall",
];
/**
 * Chat templates and gateways reject requests with a 5xx too. But an outage passes by itself, and whatever had been
 * changed meanwhile would be remembered as the cure, so such an error must say that it objects to something.
 */
const OBJECTION =
  /not (support|allow|permit|enabled)|unsupported|unknown (field|param)|unrecognized|unexpected|invalid|\bmust\b|missing|required|maximum|grammar|schema/i;
/** With less room than this for a reply, it is better to compact the conversation. */
const MIN_OUTPUT_TOKENS = 4096;

/** These names are also common words, so they count only in quotes, in a path, or after a word such as "field". */
const COMMON_WORDS: OptionalField[] = [
  "summary",
  "display",
  "include",
  "store",
  "strict",
  "reasoning",
  "thinking",
  "phase",
];
const DISTINCT_NAMES: OptionalField[] = [
  "stream_options",
  "prompt_cache_key",
  "cache_control",
  "eager_input_streaming",
  "reasoning_details",
  "reasoning_content",
  "extra_content",
  "max_output_tokens",
];

const BY_WORDS: [RegExp, ModelRules][] = [
  [/reasoning_effort.{0,10}to .none|function tools with reasoning_effort/i, { effortWithTools: "none" }],
  [/reasoning_effort.{0,60}none|none.{0,60}reasoning_effort/i, { effortWithTools: undefined }],
  [/anthropic-beta|beta flag|thinking\S*display|['"`]updates['"`]/i, { progressNotes: false }],
  [/thinking\.type\.enabled|use .{0,20}adaptive/i, { adaptiveThinking: true }],
  [/adaptive/i, { adaptiveThinking: false }],
  [
    /reasoning_content.{0,80}(passed back|missing|required)|missing.{0,20}reasoning_content/i,
    { needsReasoningContent: true },
  ],
  [/missing.{0,10}thought_signature/i, { needsThoughtSignature: true }],
  [/reasoning summar/i, { omit: ["summary"] }],
  [/encrypted content is not supported/i, { omit: ["include"] }],
  [
    /['"`]custom['"`]|custom[ _]tool|\btools?\b.{0,60}(\bcustom\b|\btype\b.{0,40}function)/i,
    { takesCustomTools: false },
  ],
  [/include_usage/i, { omit: ["stream_options"] }],
  [/prompt caching|cachePoint/i, { omit: ["cache_control"] }],
  [/role .user. after role .tool|roles must alternate/i, { needsReplyAfterTools: true }],
  [
    /system (role|messages?) (is |are )?not (supported|allowed)|developer instruction is not enabled|not support .system./i,
    { lacksSystemRole: true },
  ],
  [/content.{0,60}(null|nil|None|valid string|required)|invalid message content type/, { rejectsNullContent: true }],
  [/tool.call.ids?.{0,120}length (of )?9/i, { callIds: "nineCharacters" }],
  // This changes only a request that has an image in a result, so vague words are enough.
  [/only.{0,60}tool.result|tool.(result|call)\b.{0,60}\btext|'input'|input\[\d+\]\.output/i, { textOnlyResults: true }],
];

/** The candidates, the likeliest first. The caller takes the first that changes the request. */
export function lessonsFrom(report: ErrorReport, endpoint: Endpoint, request: ModelRequest): Lesson[] {
  if (report.status === undefined || report.isWebPage || BEYOND_THE_REQUEST.includes(causeOf(report))) return [];
  if (report.status >= 500 && !OBJECTION.test(report.reason)) return [];
  const text = `${report.param ? `'${report.param}' ` : ""}${report.reason}`;
  const lasting = [
    ...BY_WORDS.filter(([pattern]) => pattern.test(text)).map(([, rules]) => rules),
    ...effortRules(text, request),
    ...toolRules(text, request),
    ...limitFieldRules(text, endpoint),
    ...fieldRules(text),
  ];
  return [
    ...outputLimitLessons(
      text,
      longestReplyOf(endpoint, request.effort),
      Boolean(outputLimitOf(endpoint, request.effort)),
    ),
    ...lasting.map((rules) => ({ rules })),
  ];
}

function fieldRules(text: string): ModelRules[] {
  // This complaint is about the conversation, and `ModelError.objectsTo` handles it.
  if (/signature|thinking.{0,30}block|type .reasoning./i.test(text)) return [];
  const isNamed = (word: string): boolean =>
    new RegExp(`(['"\`.]|(field|parameter|argument|supplied|property):? |^)${word}(['"\`.:,]|$)`, "i").test(text);
  const fields = [...DISTINCT_NAMES.filter((name) => text.includes(name)), ...COMMON_WORDS.filter(isNamed)];
  return fields.map((field) => ({ omit: [field] }));
}

function effortRules(text: string, { effort }: ModelRequest): ModelRules[] {
  if (!/effort|output_config|not support (thinking|reasoning)|think value|thinking.level/i.test(text)) return [];
  const named = EFFORT_LEVELS.filter((level) => new RegExp(`\\b${level}\\b`).test(text));
  const offered = named.filter((level) => level !== effort);
  const lower = EFFORT_LEVELS.slice(
    0,
    Math.max(
      0,
      EFFORT_LEVELS.findIndex((level) => level === effort),
    ),
  );
  if (offered.length) return [{ efforts: offered }, { efforts: [] }];
  // If the server names the value, it knows the field, and may take a lower one.
  return named.length ? [{ efforts: lower }, { efforts: [] }] : [{ efforts: [] }];
}

function toolRules(text: string, { tools }: ModelRequest): ModelRules[] {
  if (!/tool|function|schema|grammar/i.test(text)) return [];
  const limits = [...text.matchAll(/(?:maximum|at most|max of|more than|limit)\D{0,30}(\d{2,})/gi)];
  const maxTools = limits.map(([, digits]) => Number(digits)).find((limit) => limit < tools.length);
  // A limit on one tool, such as on the length of its name, says nothing of their number.
  const isAboutAll = /\btools\b|function declarations/i.test(text) && !/\btools[.[]\d|characters/i.test(text);
  if (maxTools && isAboutAll) return [{ maxTools }];
  if (!/schema|grammar|parameters|function_declarations/i.test(text)) return [];
  const position = /function_declarations\[(\d+)/.exec(text) ?? /\btools[.[](\d+)/.exec(text);
  const tool = tools.find(({ name }) => text.includes(`'${name}'`)) ?? tools[Number(position?.[1])];
  return [{ simpleSchemas: true }, ...(tool && isMcpTool(tool) ? [{ rejectedTools: [tool.name] }] : [])];
}

function limitFieldRules(text: string, { rules }: Endpoint): ModelRules[] {
  if (!/max_completion_tokens/.test(text) || !/support|unknown|unrecognized|not permitted|extra/i.test(text)) return [];
  return [{ limitField: rules.limitField === "max_completion_tokens" ? "max_tokens" : "max_completion_tokens" }];
}

/** The patterns give the window and the size of the input, so their difference is what is left for the reply. */
const ROOM_IN_WINDOW = [
  /context limit: (?<input>\d+) \+ \d+ > (?<window>\d+)/,
  /maximum context length is (?<window>\d+).{0,120}?(?<input>\d+) (input tokens|in the messages|of text input|tokens from the input)/,
];
/** The margin covers what the provider counts apart from the messages, such as the tools. */
const ROOM_SHARE = 0.8;

/** How many tokens a reply to this request may have, if the error tells. */
function roomForReply(text: string, sent: number, hasLimit: boolean): number | undefined {
  const sizes = ROOM_IN_WINDOW.map((pattern) => pattern.exec(text)?.groups).find(Boolean);
  // vLLM stops counting once the input is too long, so the room is unknown and is looked for by halves.
  if (sizes && /at least \d+ input/.test(text)) return hasLimit ? sent / 2 : 0;
  if (sizes) return Number(sizes.window) - Number(sizes.input);
  // Groq counts the output limit towards the tokens of a minute.
  const minute = sizesAgainstRateLimit(text);
  if (minute) return hasLimit ? sent - (minute.requested - minute.limit) : 0;
  const affordable = /can only afford (\d+)/.exec(text)?.[1];
  return affordable ? Number(affordable) : undefined;
}

function outputLimitLessons(text: string, sent: number, hasLimit: boolean): Lesson[] {
  const room = roomForReply(text, sent, hasLimit);
  if (room !== undefined) {
    const outputLimit = Math.floor(room * ROOM_SHARE);
    const helps = outputLimit >= MIN_OUTPUT_TOKENS && outputLimit < sent;
    return helps ? [{ rules: { outputLimit, needsLimit: true }, isForThisRequest: true }] : [];
  }
  if (!/max_?(completion_|output_?|new_)?tokens|maximum (output )?tokens/i.test(text)) return [];
  // A limit that depends on the conversation's size is not the model's own.
  if (/context/i.test(text) && !/tokens\W* must be less than or equal/.test(text)) return [];
  // Numbers within a word belong to a model's name. Google names the first value that it does not take.
  const numbers = [...text.matchAll(/(?<![\w.-])\d{4,}(?![\w-])/g)].map(([digits]) => Number(digits));
  const highest = Math.max(...numbers.filter((number) => number < sent)) - Number(/exclusive/.test(text));
  return highest > 0 ? [{ rules: { outputLimit: highest } }] : [];
}
