// Finds tool calls that a model has written as text, as happens when its server does not parse the model's own format.

import type { ToolDefinition } from "../../../../shared/protocol/model";
import { asSchema } from "../schemas";
import { toolNamed } from "./calls";
import { parseLooseJson } from "./json";

export interface WrittenCalls {
  /** The text before the calls. */
  before: string;
  markup: string;
  /** Undefined if the markup is broken, names no known tool, or may be only an example. */
  calls: { name: string; arguments: string }[] | undefined;
}

type Call = { name: unknown; input: unknown };

/** The first mark of a call, in the formats of Qwen, GLM, Claude, MiniMax, DeepSeek, Mistral, Kimi, Llama and gpt-oss. */
const OPENING =
  /<(?:[\w]+:|[｜|]DSML[｜|] ?)?(?:tool_calls?|function_calls|invoke name=)|<function=|\[TOOL_CALLS?\]|<[|｜]tool[_▁]calls?[_▁]|<\|python_tag\|>|<\|channel\|>\w+ to=/g;
const CODE = /```[^]*?(?:```|$)|`[^`\n]*`/g;
/** Tags and special tokens that stand between calls, and mean nothing more. */
const FRAME =
  /<\/?(?:\w+:|[｜|]DSML[｜|] ?)?(?:tool_calls?|function_calls)>|<\|(?:python_tag|eom_id|im_end|tool_calls_section_\w+)\|>/y;

const PARAMETER =
  /\s*<(?:\w+:|[｜|]DSML[｜|] ?)?parameter(?:=| name=")([^">]+)"?[^>]*>([^]*?)<\/(?:\w+:|[｜|]DSML[｜|] ?)?parameter>/y;
const KEY_AND_VALUE = /\s*<arg_key>([^<]+)<\/arg_key>\s*<arg_value>([^]*?)<\/arg_value>/y;

/** Each pattern matches one call, and its function reads the groups. */
const FORMATS: [RegExp, (...groups: string[]) => Call[]][] = [
  [
    /<function=([^>\s]+)>([^]*?)<\/function>/y,
    (name, body) => [{ name, input: pairsIn(body, PARAMETER) ?? parseLooseJson(body) }],
  ],
  [
    /<(?:\w+:|[｜|]DSML[｜|] ?)?invoke name="([^"]+)">([^]*?)<\/(?:\w+:|[｜|]DSML[｜|] ?)?invoke>/y,
    (name, body) => [{ name, input: pairsIn(body, PARAMETER) }],
  ],
  [/<tool_call>\s*([\w.-]+)([^]*?)<\/tool_call>/y, (name, body) => [{ name, input: pairsIn(body, KEY_AND_VALUE) }]],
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
];

/** Markup inside Markdown code is an example, and is left alone. */
export function findWrittenCalls(text: string, tools: ToolDefinition[]): WrittenCalls | undefined {
  const start = text.replace(CODE, (code) => " ".repeat(code.length)).search(OPENING);
  if (start < 0) return asBareJson(text.trim(), tools);
  const before = text.slice(0, start);
  const markup = text.slice(start).trimEnd();
  const calls = ofKnownTools(readMarkup(markup), tools);
  // In the middle of a sentence, markup that is not a whole call is only being talked about.
  const isMentioned = !calls && /\S[ \t]+$/.test(before.slice(-80));
  return isMentioned ? undefined : { before, markup, calls };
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
