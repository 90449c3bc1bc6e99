import type { SessionEvent } from "../../../../shared/protocol/events";
import { inputOf } from "../../../../shared/state/wording";
import { textHead } from "../../../../shared/util/truncate";

const KEPT_CALLS = 200;
const KEPT_CHARACTERS = 20_000;
const KEPT_MS = 30 * 60_000;
/** A shorter quote proves nothing, since anyone may write "Done." */
const MIN_QUOTE_LETTERS = 20;

/**
 * Remembers what agents have recently passed to commands and MCP tools. A comment that repeats such a text is one that
 * an agent posted.
 */
export class EchoFilter {
  private readonly calls: { at: number; text: string }[] = [];

  record(events: SessionEvent[]): void {
    for (const event of events) {
      for (const part of event.type === "model.replied" ? event.parts : []) {
        if (part.type !== "toolCall" || !/^(Bash$|mcp__)/.test(part.call.name)) continue;
        const text = textHead(textsIn(inputOf(part.call)).join(" "), KEPT_CHARACTERS);
        this.calls.push({ at: event.at, text });
        if (this.calls.length > KEPT_CALLS) this.calls.shift();
      }
    }
  }

  has(quote: string): boolean {
    const letters = lettersOf(quote);
    const since = Date.now() - KEPT_MS;
    return (
      letters.length >= MIN_QUOTE_LETTERS &&
      this.calls.some(({ at, text }) => at > since && lettersOf(text).includes(letters))
    );
  }
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(textsIn) : [];
}

/** Keeps only letters and digits, because a shell's quoting can change everything else. */
function lettersOf(text: string): string {
  return text.replace(/\\[nrt]|[^\p{L}\p{N}]/gu, "");
}
