// A server that has no parser for its model's reasoning passes it on as text, between tags.

import { isQuoted, withoutCode } from "./markdown";

type Piece = [type: "text" | "reasoning", text: string];

const TAGS: [open: string, close: string][] = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<seed:think>", "</seed:think>"],
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
];

/** Splits streaming text into reasoning and answer. Only a tag at the very start counts, since a reply may quote one. */
export class ThinkTagSplitter {
  private phase: "start" | "reasoning" | "afterReasoning" | "answer" = "start";
  private close = "";
  /** Text that may turn out to be the start of a tag. */
  private held = "";
  /** The white space at the very start, which is dropped if a tag follows. */
  private space = "";

  push(text: string): Piece[] {
    if (this.phase === "answer") return [["text", text]];
    const all = this.held + text;
    this.held = "";
    return this.phase === "reasoning" ? this.inReasoning(all) : this.atStart(all);
  }

  end(): Piece[] {
    const rest: Piece = [this.phase === "reasoning" ? "reasoning" : "text", this.space + this.held];
    this.space = "";
    this.held = "";
    return [rest];
  }

  private atStart(all: string): Piece[] {
    const trimmed = all.trimStart();
    if (this.phase === "start") this.space += all.slice(0, all.length - trimmed.length);
    const [open, close] = TAGS.find(([tag]) => trimmed.startsWith(tag)) ?? [];
    if (open && close) {
      this.phase = "reasoning";
      this.close = close;
      this.space = "";
      return this.inReasoning(trimmed.slice(open.length));
    }
    if (TAGS.some(([tag]) => tag.startsWith(trimmed))) {
      this.held = trimmed;
      return [];
    }
    this.phase = "answer";
    this.held = trimmed;
    return this.end();
  }

  private inReasoning(all: string): Piece[] {
    const end = all.indexOf(this.close);
    if (end >= 0) {
      this.phase = "afterReasoning";
      return [["reasoning", all.slice(0, end)], ...this.atStart(all.slice(end + this.close.length))];
    }
    const possibleTag = all.lastIndexOf(this.close.charAt(0));
    const kept = possibleTag >= 0 && this.close.startsWith(all.slice(possibleTag)) ? possibleTag : all.length;
    this.held = all.slice(kept);
    return [["reasoning", all.slice(0, kept)]];
  }
}

/**
 * Some chat templates write the opening tag themselves, so that only the closing one arrives. That shows only once the
 * text is whole. Returns undefined unless the tag ends a line, outside code, with no opening tag before it.
 */
export function splitAtClosingTag(text: string): { reasoning: string; answer: string } | undefined {
  const tag = /(?<![`"' ])<\/think>[ \t]*(\n|$)/.exec(text);
  if (!tag) return undefined;
  const reasoning = text.slice(0, tag.index);
  if (isQuoted(withoutCode(text), tag.index) || reasoning.includes("<think>")) return undefined;
  return { reasoning, answer: text.slice(tag.index + tag[0].length).trimStart() };
}
