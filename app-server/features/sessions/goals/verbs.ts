// Tells `/goal pause please` from `/goal OBJECTIVE`.

type VerbStatus = "paused" | "active" | "cancelled";

const VERBS = new Map<string, VerbStatus | undefined>([
  ...["pause", "stop", "halt", "hold", "hold on", "wait", "suspend", "暂停", "停止"].map(
    (verb) => [verb, "paused"] as const,
  ),
  ...["resume", "continue", "unpause", "proceed", "go on", "carry on", "keep going", "继续"].map(
    (verb) => [verb, "active"] as const,
  ),
  ...["cancel", "clear", "abort", "end", "reset", "none", "off", "取消"].map((verb) => [verb, "cancelled"] as const),
  ...["", "status", "show", "show status", "progress", "edit", "help", "状态"].map(
    (verb) => [verb, undefined] as const,
  ),
]);

/** Words that people put around a verb, and that change nothing. */
const FILLERS = new Set(
  `please pls plz kindly thanks thank thx you can could would ok okay just now right for a the this that it my me
  current goal all again bit moment minute second sec while work working`.split(/\s+/),
);
/** How far into a sentence a verb still makes it sound like an instruction, as in "I want to stop". */
const OPENING_WORDS = 4;
const MAX_VAGUE_WORDS = 5;

/** Undefined if the text is more than a verb. A verb with no status only shows the goal. */
export function verbOf(text: string): { status: VerbStatus | undefined } | undefined {
  const verb = wordsOf(text).join(" ");
  return VERBS.has(verb) ? { status: VERBS.get(verb) } : undefined;
}

/**
 * Whether the text may be an instruction about the current goal: it opens with a verb, or is one word, which may be a
 * misspelt verb.
 */
export function mayBeVerb(text: string): boolean {
  const words = wordsOf(text);
  // Chinese puts no spaces between its words.
  if (/\p{Script=Han}/u.test(text)) return [...VERBS.keys()].some((verb) => verb && text.slice(0, 4).includes(verb));
  const opening = words.slice(0, words.length > MAX_VAGUE_WORDS ? 1 : OPENING_WORDS);
  return (
    words.length === 1 || opening.some((word, index) => VERBS.has(word) || VERBS.has(`${word} ${words[index + 1]}`))
  );
}

function wordsOf(text: string): string[] {
  const words =
    text
      .normalize("NFKC")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.filter((word) => !FILLERS.has(word));
}
