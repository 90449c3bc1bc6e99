// Models that shorten a file write a line such as "// ... rest unchanged ..." where the code was.

const COMMENT = /^(?:\/\/+|#+|\/\*+|\*|\{\s*\/\*|<!--|--|;+|%+|"""|''')\s*(.*?)\s*(?:\*\/\s*\}?|-->|"""|''')?$/;
const BRACKETED = /^[[(].*[\])]$/;
const ELLIPSIS = /^[[(]?(\.{3}|…)|(\.{3}|…)[\])]?$/;
const KEPT = "rest|remainder|remaining|existing|previous|original|other|same|more|everything else";
const CODE = "code|file|content|implementation|function|method|class|import|line|logic|component|config|test|document";
const WORDINGS = [
  new RegExp(
    `^\\W*((keep|leave|the|all|your) )*(${KEPT})\\b[\\w ']{0,30}\\b(${CODE})(e?s)?( here| below| above)?\\W*$`,
    "i",
  ),
  new RegExp(`^\\W*(\\.{3}|…)\\W*(the )?(${KEPT})\\b|^\\W*(the )?rest of\\b.*(\\.{3}|…)`, "i"),
  new RegExp(
    `\\b(${KEPT}|${CODE})(e?s)?\\b.*\\b(unchanged|omitted|the same|as before|as is|as above|goes here)\\W*$`,
    "i",
  ),
  /\bfor brevity\b|^\W*(unchanged|omitted|truncated|same as (before|above)|no (other |further )?changes( \w+)?)\W*$/i,
  /(其余|其他|其它|原有|现有|以下).{0,12}(不变|省略|同上)|省略.{0,8}(代码|内容)/,
];
const MAX_LINE_LENGTH = 200;
/** A change that takes out fewer lines is not shortening anything. */
const MIN_LINES_LOST = 3;

/** A new line of `after` that stands in for lines of `before` that are gone. */
export function placeholderIn(before: string, after: string): string | undefined {
  const old = new Set(trimmedLines(before));
  const fresh = new Set(trimmedLines(after));
  const lost = [...old].filter((line) => !fresh.has(line)).length;
  const added = [...fresh].filter((line) => !old.has(line) && line.length <= MAX_LINE_LENGTH);
  return added.find((line) => {
    const words = COMMENT.exec(line)?.[1] ?? (BRACKETED.test(line) || /^(\.{3}|…)\s/.test(line) ? line : undefined);
    if (!words) return false;
    if (WORDINGS.some((wording) => wording.test(words))) return lost >= (ELLIPSIS.test(words) ? 1 : MIN_LINES_LOST);
    return /^[[(]?(\.{3}|…)[\])]?$/.test(words) && words !== line && lost >= MIN_LINES_LOST;
  });
}

function trimmedLines(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
