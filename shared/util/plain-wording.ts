// zod's own messages speak of its types, as in "Invalid input: expected number, received NaN". Users read these instead.

import type * as z from "zod";

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  tuple: "a list",
  object: "an object",
  record: "an object",
  function: "a function",
};

/**
 * Pass this to `safeParse`. The server does not need to, because it sets this wording for its whole process. Other code
 * shares zod with the user's program, whose messages it must not change. A schema's own message takes precedence.
 */
export const PLAIN_WORDING = { error: wordingOf };

function wordingOf(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined ? "it is missing" : `it must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case "too_small":
      if (issue.origin !== "number" && issue.origin !== "int" && issue.minimum === 1) return "it is empty";
      return describeBound(issue.origin, issue.inclusive === false ? "more than" : "at least", issue.minimum);
    case "too_big":
      return describeBound(issue.origin, issue.inclusive === false ? "less than" : "at most", issue.maximum);
    case "invalid_value":
      return describeChoices(issue.values);
    case "unrecognized_keys":
      return `${issue.keys.length > 1 ? "unknown fields" : "unknown field"} ${issue.keys.map(quoted).join(", ")}`;
    case "invalid_format":
      return issue.format === "url" ? "it must be a valid URL" : "its format is invalid";
    case "invalid_union":
      return Array.isArray(issue.options) ? describeChoices(issue.options) : "it has none of the allowed forms";
    case "invalid_key":
      return `its name is invalid: ${issue.issues.map(({ message }) => message).join(", ")}`;
    default:
      return "it is invalid";
  }
}

function describeBound(origin: string, comparison: string, bound: number | bigint): string {
  const amount = `${comparison} ${bound.toLocaleString("en-US")}`;
  if (origin === "string") return `it must have ${amount} characters`;
  return origin === "array" ? `it must have ${amount} items` : `it must be ${amount}`;
}

function describeChoices(values: readonly unknown[]): string {
  return `it must be ${values.length > 1 ? "one of " : ""}${values.map(quoted).join(", ")}`;
}

function quoted(value: unknown): string {
  return typeof value === "string" ? `"${value}"` : String(value);
}
