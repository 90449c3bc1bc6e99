// What a request to one model must look like. The rules come from profiles.ts, and from the server's own rejections.

import type { Effort } from "../../../shared/protocol/model";

export type EffortLevel = Exclude<Effort, "default">;

export const EFFORT_LEVELS: readonly EffortLevel[] = ["low", "medium", "high", "xhigh", "max"];

/** The fields of a request that it still works without. */
export type OptionalField =
  | "cache_control"
  | "display"
  | "eager_input_streaming"
  | "extra_content"
  | "include"
  | "max_output_tokens"
  | "phase"
  | "prompt_cache_key"
  | "reasoning"
  | "reasoning_content"
  | "reasoning_details"
  | "store"
  | "stream_options"
  | "strict"
  | "summary"
  | "thinking";

export interface ModelRules {
  /** The most tokens that the model can write in one reply. */
  outputLimit?: number;
  /** A limit is always sent, because the API requires one or its default is too low. */
  needsLimit?: boolean;
  /** What Chat Completions calls the limit. The default is `max_tokens`, which is all that most servers know. */
  limitField?: "max_tokens" | "max_completion_tokens";
  /** The window that the server has named when it rejected a request as too long. */
  contextWindow?: number;

  /** The efforts that the model accepts. If this is not set, any effort is sent. */
  efforts?: readonly EffortLevel[];
  /** Over Chat Completions, the model takes tools only with this effort. */
  effortWithTools?: "none";
  /** Over Responses, reasoning is asked for even at the default effort. Other models reject any mention of it. */
  reasons?: boolean;
  /** Over Responses, a reply's text says whether it was an answer. Otherwise the model learns to stop after a note. */
  takesPhase?: boolean;
  /** Over Anthropic's API, the model takes an effort. Otherwise it takes a budget of thinking tokens. */
  adaptiveThinking?: boolean;
  /** The model writes its notes to the user between tool calls as thinking blocks. */
  progressNotes?: boolean;

  /** Signed reasoning is valid only while the instructions, the tools and the messages before it stay the same. */
  bindsReasoning?: boolean;
  /** Every reply that is sent back has `reasoning_content`, even one that had none or that another model wrote. */
  needsReasoningContent?: boolean;
  /** Reasoning is sent back as plain text, in the field `reasoning`. */
  takesReasoningText?: boolean;
  /** Reasoning is sent back at the start of the text, between `<think>` tags. */
  takesThinkTags?: boolean;
  /** The first call of each reply that is sent back has a thought signature. */
  needsThoughtSignature?: boolean;

  /** Over Chat Completions, nothing is cached unless the request marks where. */
  needsCacheMarkers?: boolean;
  /** A marker may stand on a tool's result. Some gateways copy it to a place where Anthropic rejects it. */
  marksToolResults?: boolean;

  /** A user's message may not follow a tool's result directly. */
  needsReplyAfterTools?: boolean;
  /** The instructions open the first message of the user, because the model has no system role. */
  lacksSystemRole?: boolean;
  /** A reply that holds only calls has empty content, and not null. */
  rejectsNullContent?: boolean;
  /** A tool's result cannot hold an image, though a user's message can. */
  textOnlyResults?: boolean;
  /** The form of call ids: nine letters or digits, or `functions.NAME:NUMBER`. */
  callIds?: "nineCharacters" | "numbered";

  /** The model was trained to edit with `apply_patch`, and gets that in place of Edit and Write. */
  editsWithPatches?: boolean;
  /** Over Responses, a tool's input can be bare text, which needs no JSON escapes. */
  takesCustomTools?: boolean;
  /** Tool schemas keep to the small part of JSON Schema that every server reads. */
  simpleSchemas?: boolean;
  maxTools?: number;
  /** The names of MCP tools that the server rejects even with a simple schema. */
  rejectedTools?: readonly string[];

  omit?: readonly OptionalField[];
}

/** Later rules win, except that what any of them omits or rejects stays so. */
export function mergeRules(...all: (ModelRules | undefined)[]): ModelRules {
  const merged = Object.assign({}, ...all) as ModelRules;
  if (merged.omit) merged.omit = [...new Set(all.flatMap((rules) => rules?.omit ?? []))];
  if (merged.rejectedTools) merged.rejectedTools = [...new Set(all.flatMap((rules) => rules?.rejectedTools ?? []))];
  return merged;
}

export function sends({ omit }: ModelRules, field: OptionalField): boolean {
  return !omit?.includes(field);
}

/** Removes the fields that the rules omit from one object of a request. */
export function withoutOmitted<T extends object>({ omit }: ModelRules, fields: T): T {
  if (!omit) return fields;
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !omit.includes(name as OptionalField))) as T;
}

/** The wanted effort, or else the nearest lower one that the model accepts, or else its lowest. */
export function effortFor({ efforts }: ModelRules, wanted: Effort): Effort {
  if (wanted === "default" || !efforts) return wanted;
  const accepted = EFFORT_LEVELS.filter((level) => efforts.includes(level));
  const atMostWanted = EFFORT_LEVELS.slice(0, EFFORT_LEVELS.indexOf(wanted) + 1);
  return accepted.findLast((level) => atMostWanted.includes(level)) ?? accepted[0] ?? "default";
}
