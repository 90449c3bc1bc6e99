// Secrets are masked once, as an event enters the log. Views, the search index and the model's context all follow from
// the log, so none of them sees a secret, and text that was sent to a model never changes afterwards.

import type { Draft, EventType } from "../../../shared/protocol/events";
import type { Masker } from "../../platform/secrets/masker";

/** The fields of any event that hold prose or output. Ids, paths and settings must stay exact, so they are not here. */
const TEXT_FIELDS = new Set([
  "answers",
  "comment",
  "criteria",
  "description",
  "dropped",
  "editedPlan",
  "error",
  "expansion",
  "explanation",
  "input",
  "label",
  "lines",
  "message",
  "note",
  "notes",
  "objective",
  "output",
  "quote",
  "reason",
  "request",
  "summary",
  "system",
  "text",
  "title",
]);

/** These hold what is executed, written to a file, or compared with its source. */
const EXACT_FIELDS = new Set(["agent", "command", "definition", "metadata", "plan", "tools"]);

/**
 * These events are never masked. A reply may be signed, and its calls must run as written. The model has seen no secret
 * that it could repeat.
 */
const EXACT_EVENTS = new Set<EventType>(["model.replied", "files.changed"]);

export function maskEvent<T extends Draft>(draft: T, masker: Masker): T {
  return EXACT_EVENTS.has(draft.type) ? draft : maskTexts(draft, masker);
}

/** Masks the text fields of any record, including one that is stored elsewhere before it becomes an event. */
export function maskTexts<T extends object>(record: T, masker: Masker): T {
  function masked(value: unknown, isText: boolean): unknown {
    if (typeof value === "string") return isText ? masker.mask(value) : value;
    if (Array.isArray(value)) return value.map((item) => masked(item, isText));
    if (!value || typeof value !== "object") return value;
    return Object.fromEntries(
      Object.entries(value).map(([field, inner]) => [
        field,
        EXACT_FIELDS.has(field) ? inner : masked(inner, TEXT_FIELDS.has(field)),
      ]),
    );
  }
  return masked(record, false) as T;
}
