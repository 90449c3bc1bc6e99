import { messageOf, TillerError, type ErrorKind } from "../../../shared/protocol/errors";
import { textHead } from "../../../shared/util/truncate";
import type { Endpoint } from "./request";

export class ModelError extends TillerError {
  constructor(
    kind: ErrorKind,
    message: string,
    /** How long the provider asked us to wait. Above 0 for any rate limit. */
    readonly retryAfterMs = 0,
    /** The part of the request that the provider seems to object to. */
    readonly objectsTo?: "reasoning" | "images",
  ) {
    super(kind, message);
  }
}

/** What the errors of both SDKs, and of the network beneath them, have in common. */
interface Failure {
  status?: number;
  code?: unknown;
  headers?: { get(name: string): string | null };
  error?: { message?: unknown; error?: { message?: unknown } };
  cause?: unknown;
}

const NO_CONNECTION = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|ETIMEDOUT|EPROTO)$|CERT|SSL|TLS|SIGNATURE/;
/**
 * Matches a context overflow. Each provider words it differently, with some measure of the input near some word for
 * "too much".
 */
const OVERFLOW = new RegExp(
  [
    /context.(length|window|size|limit)|too many (input )?tokens|reduce the length|token limit/,
    /(max(imum)?|range of) (prompt|input|model|sequence) length/,
    /(input|prompt|request|tokens).{0,40}(too (long|large)|exceed|longer than|must be <)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
const OUTPUT_LIMIT = /^\W*max_(completion_|output_)?tokens\W* (is too large|\d+ >)|image exceeds|image dimensions/i;
const BAD_REASONING = /signature|encrypted.content|thinking.{0,30}block|type .reasoning./i;
const BAD_IMAGE = /image|vision|multi.?modal/i;
const NO_SUCH_MODEL = /model.*(not.(found|exist)|is (unknown|invalid))|(unknown|invalid|not a valid).model/i;
const NO_CREDIT = /insufficient.(quota|balance)|credit balance/i;
const MAX_DETAIL = 500;

/** Turns whatever an SDK threw into a cause and a next step. */
export function explainFailure(error: unknown, { provider, model, baseUrl, apiKey }: Endpoint): ModelError {
  const { status, code, headers, error: body } = error as Failure;
  const reported = body?.error?.message ?? body?.message;
  const providerMessage = typeof reported === "string" ? reported : messageOf(error);
  // Some providers quote the key back, and this text is logged.
  const detail = textHead(apiKey ? providerMessage.replaceAll(apiKey, "[key]") : providerMessage, MAX_DETAIL).replace(
    /[.\s]*$/,
    "",
  );
  const clues = `${String(code)} ${providerMessage}`;
  const address = new URL(baseUrl).origin + new URL(baseUrl).pathname.replace(/\/$/, "");
  const networkCode = codesOf(error).find((name) => NO_CONNECTION.test(name));

  if (networkCode) {
    const next = /CERT|SIGNATURE/.test(networkCode)
      ? "If your network has its own certificate authority, name its file in the setting network.caFile."
      : "Check the address, your network, and that the server is running.";
    return new ModelError("unreachable", `Cannot reach ${provider} at ${address} (${networkCode}). ${next}`);
  }
  if (status === 401 || status === 403) {
    const cause = apiKey ? "refused the API key" : "wants an API key";
    return new ModelError("authentication", `${provider} ${cause} (${detail}). Enter a valid key and try again.`);
  }
  if (status === 413 || (status !== 429 && OVERFLOW.test(clues) && !OUTPUT_LIMIT.test(providerMessage))) {
    const next = "Run /compact, start a new chat, or pick a model with a larger window.";
    return new ModelError("contextOverflow", `The conversation is too long for ${model} (${detail}). ${next}`);
  }
  const objectsTo = objectionIn(providerMessage);
  if (objectsTo && [400, 404, 415, 422].includes(status ?? 0) && !/schema|tools\W/i.test(providerMessage)) {
    return new ModelError(
      "providerRefused",
      `${provider} refused the request (${detail}). Pick another model.`,
      0,
      objectsTo,
    );
  }
  if (status === 404 || (status === 400 && NO_SUCH_MODEL.test(clues))) {
    const next = "Check the model's name and the address, or pick another model.";
    return new ModelError("unknownModel", `${provider} has no model "${model}" at ${address} (${detail}). ${next}`);
  }
  const isTransient = status === undefined || status >= 500 || [408, 409, 429].includes(status);
  if (isTransient && !NO_CREDIT.test(clues)) {
    // A rate limit that names no wait gets 1 ms, which marks it as a rate limit.
    const retryAfterMs = requestedWaitMs(headers) || (status === 429 ? 1 : 0);
    return new ModelError(
      "providerBusy",
      `${provider} did not finish its reply (${detail}). Try again shortly.`,
      retryAfterMs,
    );
  }
  const next = "Check the provider's settings and your account with it.";
  return new ModelError(
    "providerRefused",
    `${provider} refused the request with status ${status} (${detail}). ${next}`,
  );
}

function objectionIn(message: string): ModelError["objectsTo"] {
  if (BAD_REASONING.test(message)) return "reasoning";
  return BAD_IMAGE.test(message) ? "images" : undefined;
}

function codesOf(error: unknown): string[] {
  if (!error) return [];
  const { code, cause } = error as Failure;
  return [...(typeof code === "string" ? [code] : []), ...codesOf(cause)];
}

/** The wait that a response asks for, or 0. `Retry-After` holds either seconds or a date. */
function requestedWaitMs(headers: Failure["headers"]): number {
  const exactMs = Number(headers?.get("retry-after-ms"));
  if (exactMs > 0) return exactMs;
  const wait = headers?.get("retry-after") ?? "";
  const waitMs = Number.isNaN(Number(wait)) ? Date.parse(wait) - Date.now() : 1000 * Number(wait);
  return waitMs > 0 ? waitMs : 0;
}
