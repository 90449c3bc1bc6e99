// Finds tool calls that a model has written as text, as happens when its server does not parse the model's own format.

import type { ToolDefinition } from "../../../../shared/protocol/model";
import { asSchema } from "../schemas";
import { toolNamed } from "./calls";
import { parseLooseJson } from "./json";
import { isQuoted, withoutCode } from "./markdown";

export interface WrittenCalls {
  /** The text before the calls. */
  before: string;
  markup: string;
  /** Undefined if the markup is broken, names no known tool, or may be only an example. */
  calls: { name: string; arguments: string }[] | undefined;
}

type Call = { name: unknown; input: unknown };

/** DeepSeek's mark in a tag, whose bars servers render in several ways. */
const DSML = "[｜|‖]{1,2}DSML[｜|‖]{1,2} ?";
const PREFIX = String.raw`(?:\w+:|${DSML})?`;

/**
 * The first mark of a call, in the formats of Qwen, GLM, Claude, MiniMax, DeepSeek, Mistral, Kimi, Llama, gpt-oss, Gemma
 * and Gemini. A server may swallow the start of DeepSeek's, so its closing tags count too.
 */
const OPENING = new RegExp(
  [
    `<${PREFIX}(?:tool_calls?|function_calls|invoke name=)|</?${DSML}`,
    /<function=|\[TOOL_CALLS?\]|<[|｜]tool[_▁]call|<\|python_tag\|>|<\|channel\|>\w+ to=/.source,
    /\b(?:call|declaration):default_api:/.source,
  ].join("|"),
);
/** Tags and special tokens that stand between calls, and mean nothing more. */
const FRAME = new RegExp(
  String.raw`</?${PREFIX}(?:tool_calls?|function_calls)>|<\|(?:python_tag|eom_id|im_end|tool_calls_section_\w+)\|>`,
  "y",
);
const LEFTOVER_OPENING = new RegExp(String.raw`<${DSML}(?:tool|function)_calls>?\s*$`);

const PARAMETER = new RegExp(
  String.raw`\s*<${PREFIX}parameter(?:=| name=")([^">]+)(?:"[^>]*)?>([^]*?)</${PREFIX}parameter>`,
  "y",
);
const KEY_AND_VALUE = /\s*<arg_key>([^<]+)<\/arg_key>\s*<arg_value>([^]*?)<\/arg_value>/y;

/** Each pattern matches one call, and its function reads the groups. */
const FORMATS: [RegExp, (...groups: string[]) => Call[]][] = [
  [
    /<function=([^>\s]+)>([^]*?)<\/function>/y,
    (name, body) => [{ name, input: pairsIn(body, PARAMETER) ?? parseLooseJson(body) }],
  ],
  [
    new RegExp(`<${PREFIX}invoke name="([^"]+)">([^]*?)</${PREFIX}invoke>`, "y"),
    (name, body) => [{ name, input: pairsIn(body, PARAMETER) }],
  ],
  [
    /<tool_call>\s*([\w.-]+)(?![\w.-])([^]*?)<\/tool_call>/y,
    (name, body) => [{ name, input: pairsIn(body, KEY_AND_VALUE) }],
  ],
  [/<tool_call>\s*([[{][^]*?)(?:<\/tool_call>|$)/y, callsInJson],
  [
    /\[TOOL_CALLS\]\s*([\w.-]+)(?:\[ARGS\])?([^]*?)(?=\[TOOL_CALLS\]|$)/y,
    (name, body) => [{ name, input: parseLooseJson(body) }],
  ],
  [/(?:\[TOOL_CALLS\]|<\|python_tag\|>)\s*([[{][^]*)/y, callsInJson],
  [
    /<\|tool_call_begin\|>\s*([\w.:-]+)\s*<\|tool_call_argument_begin\|>([^]*?)<\|tool_call_end\|>/y,
    (name, body) => [{ name, input: parseLooseJson(body) }],
  ],
  [/<\|tool_call>call:([\w.-]+)(\{[^]*?)<tool_call\|>/y, (name, body) => [{ name, input: parseGemmaArguments(body) }]],
];

/** Markup inside Markdown code is an example, and is left alone. */
export function findWrittenCalls(text: string, tools: ToolDefinition[]): WrittenCalls | undefined {
  const masked = withoutCode(text);
  const start = masked.search(OPENING);
  if (start < 0) return asBareJson(text.trim(), tools);
  const before = text.slice(0, start);
  const markup = text.slice(start).trimEnd();
  const calls = isQuoted(masked, start) ? undefined : ofKnownTools(readMarkup(markup), tools);
  // In the middle of a sentence, markup that is not a whole call is only being talked about.
  const isMentioned = !calls && /\S[ \t]+$/.test(before.slice(-80));
  return isMentioned ? undefined : { before, markup, calls };
}

/** Removes the opening tag of DeepSeek's calls, which some servers leave in the text when they parse the rest. */
export function withoutLeftoverOpening(text: string): string {
  const start = text.search(LEFTOVER_OPENING);
  return start < 0 ? text : text.slice(0, start).trimEnd();
}

/** Gemma writes JSON with bare keys, and with a token of its own for the quotes around raw text. */
function parseGemmaArguments(body: string): unknown {
  const pieces = body.split('<|"|>');
  const json = pieces.map((piece, index) =>
    index % 2 ? JSON.stringify(piece) : piece.replace(/([{,]\s*)([\w-]+):/g, '$1"$2":'),
  );
  return parseLooseJson(json.join(""));
}

/** Small models answer with nothing but a call's JSON. In a code block, that may also be an example. */
function asBareJson(text: string, tools: ToolDefinition[]): WrittenCalls | undefined {
  const calls = /^(```\w*\s*)?[[{]/.test(text) ? ofKnownTools(callsInJson(text), tools) : undefined;
  return calls && { before: "", markup: text, calls: text.startsWith("```") ? undefined : calls };
}

/** Undefined unless the markup holds calls and nothing else, up to its end. */
function readMarkup(markup: string): Call[] | undefined {
  const calls: Call[] = [];
  let position = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(markup);
    if (match) position = pattern.lastIndex;
    return match;
  };
  while (position < markup.length) {
    const start = position;
    for (const [pattern, read] of FORMATS) {
      const match = take(pattern);
      if (match) calls.push(...read(...match.slice(1)));
    }
    if (position === start && !take(FRAME) && !take(/\s+/y)) return undefined;
  }
  return calls;
}

function pairsIn(body: string, pattern: RegExp): Record<string, string> | undefined {
  const matches = [...body.matchAll(new RegExp(pattern, "gy"))];
  const rest = body.slice(matches.reduce((length, [whole]) => length + whole.length, 0));
  if (rest.trim()) return undefined;
  // The line breaks that set a value apart from its tags are not part of it.
  const valueOf = (text: string): string => (text.startsWith("\n") && text.endsWith("\n") ? text.slice(1, -1) : text);
  return Object.fromEntries(matches.map(([, name = "", value = ""]) => [name.trim(), valueOf(value)]));
}

function callsInJson(text: string): Call[] {
  return [parseLooseJson(text)].flat().map((value) => {
    const { function: inner, ...outer } = asSchema(value);
    const { name, arguments: input, parameters } = { ...outer, ...asSchema(inner) };
    return { name, input: input ?? parameters };
  });
}

function ofKnownTools(calls: Call[] | undefined, tools: ToolDefinition[]): WrittenCalls["calls"] {
  const known = calls?.flatMap(({ name, input }) => {
    const tool = typeof name === "string" ? toolNamed(name, tools) : undefined;
    return tool && input ? { name: tool.name, arguments: JSON.stringify(input) } : [];
  });
  return known?.length && known.length === calls?.length ? known : undefined;
}
