import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { textHead } from "../../../../shared/util/truncate";
import { privateFolder } from "../../../platform/installation";

const MAX_TEXT_CHARACTERS = 20_000;

/** Appends a line of JSON to the day's audit log. File contents are replaced by their size. */
export function appendToAuditLog(folder: string, entry: object): void {
  const at = new Date().toISOString();
  const file = join(privateFolder(folder), `${at.slice(0, 10)}.jsonl`);
  appendFileSync(file, `${JSON.stringify({ at, ...(shorten(entry) as object) })}\n`, { mode: 0o600 });
}

function shorten(value: unknown): unknown {
  if (value instanceof Uint8Array) return `(${value.length} bytes)`;
  if (typeof value === "string" && value.length > MAX_TEXT_CHARACTERS)
    return `${textHead(value, MAX_TEXT_CHARACTERS)}… (${value.length} characters)`;
  if (Array.isArray(value)) return value.map(shorten);
  if (!value || typeof value !== "object") return value;
  // A document that a language server is shown holds a file's content as text.
  const fields = "path" in value && "text" in value ? { ...value, text: Buffer.from(String(value.text)) } : value;
  return Object.fromEntries(Object.entries(fields).map(([key, inner]) => [key, shorten(inner)]));
}
