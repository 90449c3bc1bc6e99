// Reads a provider's error, whatever its shape, into one form.

import { messageOf } from "../../../../shared/protocol/errors";
import { parseJson } from "../repair/json";
import { HttpError } from "./http-error";

export interface ErrorReport {
  /** The HTTP status, or the one that an error inside a stream names. Undefined if the connection or the stream broke. */
  status: number | undefined;
  /** Every code, type and status name in the error, in lower case. */
  codes: string[];
  /** The provider's own words. */
  reason: string;
  /** The request's field that the provider names apart from its words. */
  param: string | undefined;
  /** The wait that the response's headers ask for. */
  retryAfterMs: number | undefined;
  /** The codes of the network's errors, such as `ECONNREFUSED`. */
  networkCodes: string[];
  isWebPage: boolean;
  /** Where a redirect leads. */
  location: string | undefined;
}

/** Providers and gateways nest their errors under these fields, often several deep, and sometimes as JSON text. */
const WRAPPERS = ["error", "errors", "detail", "details", "metadata", "raw", "innererror", "violations", "base_resp"];
const TEXTS = ["message", "Message", "msg", "status_msg", "error_description"];
const CODES = ["code", "type", "status", "error_code", "reason", "quotaId", "__type"];
const MAX_DEPTH = 10;
/** An error may quote the whole request, and patterns need not search all of that. */
const MAX_REASON = 4000;

/** Inside a stream, an error has only a type. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  invalid_prompt: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
};

export function reportOf(error: unknown): ErrorReport {
  const causes = causesOf(error);
  const http = causes.find((cause) => cause instanceof HttpError);
  const isWebPage = http !== undefined && /^\s*</.test(http.body);
  const found: Found = { texts: [], codes: [], params: [] };
  if (!http) collect(bodyOfStreamError(error), found, 0);
  else if (isWebPage) found.texts.push(textOfPage(http.body));
  else collect(http.body, found, 0);

  const { texts, codes, params } = found;
  const statusInBody = codes.map((code) => STATUS_OF_TYPE[code] ?? Number(code)).find((one) => one >= 400 && one < 600);
  const reason = [...new Set(texts.map((text) => text.replace(/\s+/g, " ").trim()).filter(Boolean))].join(": ");
  return {
    status: http?.status === 200 && !isWebPage ? (statusInBody ?? 200) : (http?.status ?? statusInBody),
    codes,
    reason: (reason || (http ? http.body.trim() || "it gave no reason" : messageOf(error))).slice(0, MAX_REASON),
    param: params[0],
    retryAfterMs: http && requestedWaitMs(http.headers),
    networkCodes: http ? [] : causes.flatMap(({ code }) => (typeof code === "string" ? code : [])),
    isWebPage,
    location: http?.headers.get("location") ?? undefined,
  };
}

interface Found {
  texts: string[];
  codes: string[];
  params: string[];
}

function collect(value: unknown, found: Found, depth: number): void {
  if (!value || depth > MAX_DEPTH) return;
  if (typeof value === "string") {
    const nested = /^\s*[[{]/.test(value) && parseJson(value);
    if (nested) collect(nested, found, depth + 1);
    else found.texts.push(value);
  } else if (Array.isArray(value)) {
    for (const item of value) collect(item, found, depth + 1);
  } else if (typeof value === "object") {
    const fields = value as Record<string, unknown>;
    const codes = CODES.map((name) => fields[name]).filter((code) => ["string", "number"].includes(typeof code));
    found.codes.push(...codes.map((code) => String(code).toLowerCase()));
    if (typeof fields.param === "string") found.params.push(fields.param);
    // Servers that are written in Python name the field in `loc`, and Google gives the wait in `retryDelay`.
    if (Array.isArray(fields.loc)) found.texts.push(fields.loc.join("."));
    if (typeof fields.retryDelay === "string") found.texts.push(`retry in ${fields.retryDelay}`);
    for (const name of [...TEXTS, ...WRAPPERS]) collect(fields[name], found, depth + 1);
  }
}

/** The SDKs keep an error event's body in `error`. Any other error is its own body. */
function bodyOfStreamError(error: unknown): unknown {
  return (error as { error?: unknown } | undefined)?.error ?? error;
}

function causesOf(error: unknown): (Error & { code?: unknown })[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}

function textOfPage(html: string): string {
  const start = html.slice(0, MAX_REASON);
  return /<title>([^<]+)/i.exec(start)?.[1] ?? start.replace(/<[^<>]*>/g, " ");
}

/** `Retry-After` holds either seconds or a date. */
function requestedWaitMs(headers: HttpError["headers"]): number | undefined {
  const exactMs = Number(headers.get("retry-after-ms"));
  if (exactMs > 0) return exactMs;
  const wait = headers.get("retry-after") ?? "";
  const waitMs = Number.isNaN(Number(wait)) ? Date.parse(wait) - Date.now() : 1000 * Number(wait);
  return waitMs > 0 ? waitMs : undefined;
}
