import type { SessionEvent } from "../../../../shared/protocol/events";
import { inputOf } from "../../../../shared/state/wording";
import { textHead } from "../../../../shared/util/truncate";

const KEPT_CALLS = 200;
const KEPT_CHARACTERS = 20_000;
const KEPT_MS = 30 * 60_000;
/** Anyone may write "Done." */
const MIN_QUOTE_LETTERS = 20;

/** What agents have lately handed to commands and MCP tools. A comment that repeats it is one that they posted. */
export class Echoes {
  private readonly calls: { at: number; text: string }[] = [];

  hear(events: SessionEvent[]): void {
    for (const event of events) {
      for (const part of event.type === "model.replied" ? event.parts : []) {
        if (part.type !== "toolCall" || !/^(Bash$|mcp__)/.test(part.call.name)) continue;
        const text = textHead(textsIn(inputOf(part.call)).join(" "), KEPT_CHARACTERS);
        if (this.calls.push({ at: event.at, text }) > KEPT_CALLS) this.calls.shift();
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

/** A shell's quoting changes all else. */
function lettersOf(text: string): string {
  return text.replace(/\\[nrt]|[^\p{L}\p{N}]/gu, "");
}
