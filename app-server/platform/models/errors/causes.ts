// Decides what a provider's error means: by its code, then by its status, and only then by its words, which change.

import type { ErrorReport } from "./report";

export type Cause =
  | "badKey"
  | "needsWorkspace"
  | "noAccess"
  | "noCredit"
  | "quotaUsedUp"
  | "rateLimit"
  | "overloaded"
  | "aboveRateLimit"
  | "tooLong"
  | "unknownModel"
  | "noTools"
  | "declined"
  | "garbledCall"
  | "transient"
  | "rejected";

const BY_CODE: [RegExp, Cause][] = [
  [/^(invalid_api_key|api_key_invalid|authentication_error|unauthenticated)$/, "badKey"],
  [/insufficient_quota|billing|spend_limit|usage_limit|budget_exceeded|credit_balance|payment_required/, "noCredit"],
  [
    /^(context_length_exceeded|context_too_large|exceed_context_size_error|request_too_large|string_above_max_length)$/,
    "tooLong",
  ],
  [/^(model_not_found|deploymentnotfound|invalid_model|model_decommissioned)$/, "unknownModel"],
  [/rate_?limit|^(too_many_requests|resource_exhausted|throttlingexception)/, "rateLimit"],
  [/overloaded|^(slow_down|no_capacity|unavailable|unavailable_error)$/, "overloaded"],
  [/^(content_filter|content_policy_violation|responsibleaipolicyviolation|data_inspection_failed)$/, "declined"],
  [/^(tool_use_failed|output_parse_failed)$/, "garbledCall"],
];

const BY_STATUS: Record<number, Cause> = {
  401: "badKey",
  402: "noCredit",
  408: "transient",
  409: "transient",
  413: "tooLong",
  429: "rateLimit",
  498: "overloaded",
  529: "overloaded",
};

const NO_CREDIT =
  /insufficient.(account.)?(quota|balance|credits?|funds)|credit balance|out of credits?|(any|more|available) credits|spend(ing)?.(limit|cap)|API usage limits|key limit exceeded|budget has been exceeded/i;
/** A token is as often a piece of text as a credential, so the word counts only where it cannot be the former. */
const BAD_KEY =
  /(invalid|incorrect|missing|expired|wrong)(.{0,20}(api.?key|credentials|(access|auth\w*|bearer|api).token)\b| token\b(?! (count|id|limit)))|(api.?key|token) (is |has |was )?(not valid|invalid|expired|missing|revoked|reported as leaked)|security token/i;
const UNKNOWN_MODEL = /model.{0,200}(not.(found|exist)|is (unknown|invalid))|(unknown|invalid|not a valid).model/i;
/** The server could not parse what the model wrote. It quotes that text, so no other word in the error means anything. */
const GARBLED_CALL = /error parsing tool call|failed to parse (input at pos|tool call)|tool call parsing failed/i;
const LONG_QUOTA = /per.?(day|week|month)|daily|weekly|monthly|billing cycle|\b[TR]PD\b|limit: 0\b/i;
/** Each provider words an overflow differently, with some measure of the input near some word for "too much". */
const TOO_LONG = new RegExp(
  [
    /context.(length|window|size|limit|overflow)|too many (input )?tokens|reduce the length|token limit|>=? n_ctx/,
    /(max(imum)?|range of) (prompt|input|model|sequence) length/,
    /(input|prompt|request|tokens).{0,40}(too (long|large)|exceed|longer than|more than max|must be <)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
const NOT_THE_CONVERSATION =
  /^\W*max_(completion_|output_)?tokens\W* (is too large|must be less|\d+ >)|image exceeds|image dimensions/i;

const BY_WORDS: [RegExp, Cause][] = [
  [/anthropic-workspace-id/i, "needsWorkspace"],
  [NO_CREDIT, "noCredit"],
  [/rate.limit|too many requests|throttl/i, "rateLimit"],
  [
    /overloaded|(at|over|no|insufficient) capacity|high demand|temporarily unavailable|loading model|model is (still )?loading/i,
    "overloaded",
  ],
  [
    /not support (tools|tool (use|call)|function call)|that support tool use|enable-auto-tool-choice|--jinja/i,
    "noTools",
  ],
  [/requires more system memory|memory guard|data policy/i, "rejected"],
  // LM Studio answers 400 when it has lost the model, which it loads again for the next request.
  [/model (has |was |is )?(unloaded|reloaded|crashed)|load model.{0,200}canceled/i, "transient"],
  [/(blocked|flagged).{0,60}(content|usage) (filter|polic)/i, "declined"],
  [UNKNOWN_MODEL, "unknownModel"],
];

export function causeOf(report: ErrorReport): Cause {
  const { status, codes, reason } = report;
  if (GARBLED_CALL.test(reason)) return "garbledCall";
  const cause =
    BY_CODE.find(([pattern]) => codes.some((code) => pattern.test(code)))?.[1] ??
    (status ? BY_STATUS[status] : undefined) ??
    causeInWords(report);
  if (cause === "rateLimit") return kindOfLimit(report);
  // Some gateways answer 401 to whatever they will not serve, and a new key would not help.
  if (cause === "badKey" && !BAD_KEY.test(reason)) {
    if (NO_CREDIT.test(reason)) return "noCredit";
    if (UNKNOWN_MODEL.test(reason) || /\bmodel \S+ (is )?not supported/i.test(reason)) return "unknownModel";
  }
  // OpenAI gives the code of an unknown model to one that the account may not use.
  return cause === "unknownModel" && (status === 403 || /must be verified/.test(reason)) ? "noAccess" : cause;
}

function causeInWords({ status, reason, isWebPage }: ErrorReport): Cause {
  const isTransient = status === undefined || status >= 500;
  if (isWebPage) return isTransient ? "transient" : "rejected";
  const named = BY_WORDS.find(([pattern]) => pattern.test(reason))?.[1];
  if (named && !(named === "unknownModel" && status === 403)) return named;
  if ((status === 400 || status === 403) && BAD_KEY.test(reason)) return "badKey";
  if (status === 403) return /usage (limit|quota)/i.test(reason) ? "quotaUsedUp" : "noAccess";
  if (TOO_LONG.test(reason) && !NOT_THE_CONVERSATION.test(reason)) return "tooLong";
  if (status === 404) return "unknownModel";
  return isTransient && status !== 501 ? "transient" : "rejected";
}

/** Providers use one status, and often one code, for limits that pass in a minute and for those that never do. */
function kindOfLimit({ codes, reason, retryAfterMs }: ErrorReport): Cause {
  const { limit = 0, requested = 0 } = sizesAgainstRateLimit(reason) ?? {};
  if (requested > limit) return "aboveRateLimit";
  // A limit for a minute may come with advice to buy credits.
  if (NO_CREDIT.test(reason) && !/per.?min/i.test(reason)) return "noCredit";
  // Only a header is believed here, since Google names a wait of seconds for a quota that lasts all day.
  return LONG_QUOTA.test(`${reason} ${codes.join(" ")}`) && !retryAfterMs ? "quotaUsedUp" : "rateLimit";
}

/** The tokens that a minute allows, and those that one request was counted as. */
export function sizesAgainstRateLimit(reason: string): { limit: number; requested: number } | undefined {
  const match = /request too large.{0,300}limit:? (\d+), requested:? (\d+)/i.exec(reason);
  return match ? { limit: Number(match[1]), requested: Number(match[2]) } : undefined;
}
