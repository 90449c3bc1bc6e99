// Turns whatever an SDK threw into a cause, the provider's own reason, and a next step.

import { textHead } from "../../../../shared/util/truncate";
import type { Endpoint } from "../request";
import { causeOf } from "./causes";
import { ModelError, type FailureDetails } from "./model-error";
import { reportOf, type ErrorReport } from "./report";

const NO_CONNECTION = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|ETIMEDOUT|EPROTO)$|CERT|SSL|TLS|SIGNATURE/;
const BAD_REASONING =
  /signature|encrypted.content|thinking.{0,30}block|type .reasoning.|\b(rs|fc)_\w+|item.{0,20}\bmsg_\w+|input\[\d+\]\.(id|status|phase|content)/i;
const BAD_IMAGE = /image|vision|multi.?modal/i;
const NAMED_WINDOW =
  /maximum (?:context|prompt) length (?:is|of) (\d+)|(?:tokens >|model with) (\d+) maximum|context size \((\d+) tokens\)/;
/** Some versions of vLLM name what the output limit leaves of the window, as if that were all of it. */
const MIN_WINDOW = 1024;
const NAMED_WAIT = /(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|[hms])[a-z]* ?)+)/i;
const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000 };
const MAX_DETAIL = 500;

export function explainFailure(error: unknown, endpoint: Endpoint): ModelError {
  if (error instanceof ModelError) return error;
  const { provider, model, apiKey } = endpoint;
  const report = reportOf(error);
  // Some providers quote the key back, and this text is logged.
  const reason = apiKey ? report.reason.replaceAll(apiKey, "[key]") : report.reason;
  const detail = textHead(reason, MAX_DETAIL).replace(/[.\s]*$/, "");
  const { protocol, host, pathname } = new URL(endpoint.baseUrl);
  const address = `${protocol}//${host}${pathname.replace(/\/$/, "")}`;
  const wrongAddress = explainAddress(report, `${provider} at ${address}`, detail);
  if (wrongAddress) return wrongAddress;

  const cause = causeOf(report);
  const objectsTo =
    cause === "rejected" || cause === "unknownModel" || cause === "transient" ? objectionIn(report) : undefined;
  const refused = (message: string): ModelError => new ModelError("providerRefused", message, { objectsTo });
  const busy = (what: string, details: FailureDetails): ModelError =>
    new ModelError("providerBusy", `${provider} ${what} (${detail}). Try again shortly.`, details);
  if (objectsTo && cause !== "transient")
    return refused(`${provider} refused the request (${detail}). Pick another model.`);

  switch (cause) {
    case "badKey": {
      const what = apiKey ? "refused the API key" : "wants an API key";
      return new ModelError("authentication", `${provider} ${what} (${detail}). Enter a valid key and try again.`);
    }
    case "needsWorkspace": {
      const next = `Enter the id from the Claude Console in "Tiller: Set Up a Model", or set providers.${provider}.workspaceId.`;
      return new ModelError("missingWorkspace", `${provider} needs a workspace id with this key (${detail}). ${next}`);
    }
    case "noAccess":
      if (!apiKey && !endpoint.cloud)
        return new ModelError("authentication", `${provider} denied access (${detail}). It may want an API key.`);
      return refused(
        `${provider} denied access to ${model} (${detail}). Check what your account may use, or pick another model.`,
      );
    case "noCredit":
      return refused(
        `${provider} has stopped at a spend limit or for lack of credit (${detail}). Check your billing there.`,
      );
    case "quotaUsedUp":
      return refused(
        `Your quota for ${model} at ${provider} is used up (${detail}). Raise it there, or pick another model.`,
      );
    case "rateLimit":
      return busy("is limiting the rate of requests", { isRateLimit: true, retryAfterMs: requestedWaitOf(report) });
    case "overloaded":
      return busy("is overloaded", { isRateLimit: true, retryAfterMs: requestedWaitOf(report) });
    case "declined": {
      const next = "Rewind to before the message and reword it, or pick another model.";
      return new ModelError("modelDeclined", `${provider} declined the request (${detail}). ${next}`);
    }
    // The model will probably not make the same mistake twice.
    case "garbledCall":
      return busy("could not read its model's tool call", {});
    case "transient":
      return busy("did not finish its reply", { retryAfterMs: report.retryAfterMs, objectsTo });
    case "aboveRateLimit": {
      const next = `Run /compact, or raise your rate limit at ${provider}.`;
      return new ModelError(
        "contextOverflow",
        `One request is above your limit for a whole minute (${detail}). ${next}`,
      );
    }
    case "tooLong": {
      const next = "Run /compact, start a new chat, or pick a model with a larger window.";
      const named = Number(NAMED_WINDOW.exec(reason)?.slice(1).find(Boolean));
      const contextWindow = named >= MIN_WINDOW ? named : undefined;
      return new ModelError("contextOverflow", `The conversation is too long for ${model} (${detail}). ${next}`, {
        contextWindow,
      });
    }
    case "unknownModel": {
      const next = "Check the model's name and the address, or pick another model.";
      return new ModelError("unknownModel", `${provider} has no model "${model}" at ${address} (${detail}). ${next}`);
    }
    case "noTools":
      return refused(
        `${model} cannot call tools at ${provider} (${detail}). Tiller needs them, so turn them on or pick another model.`,
      );
    case "rejected": {
      const status = report.status ? ` with status ${report.status}` : "";
      return refused(
        `${provider} refused the request${status} (${detail}). Check the provider's settings and your account with it.`,
      );
    }
  }
}

/** Explains a failure in which no model server answered. */
function explainAddress(report: ErrorReport, server: string, detail: string): ModelError | undefined {
  const { status = 0, networkCodes, isWebPage, location } = report;
  const networkCode = networkCodes.find((name) => NO_CONNECTION.test(name));
  if (networkCode) {
    const next = /CERT|SIGNATURE/.test(networkCode)
      ? "If your network has its own certificate authority, name its file in the setting network.caFile."
      : "Check the address, your network, and that the server is running.";
    return new ModelError("unreachable", `Cannot reach ${server} (${networkCode}). ${next}`);
  }
  if (location && status >= 300 && status < 400) {
    const next = "Tiller follows no redirect, since it would carry your key. Correct the address.";
    return new ModelError(
      "providerRefused",
      `${server} redirects with status ${status} to ${location.split("?")[0]}. ${next}`,
    );
  }
  if (isWebPage && [200, 403, 404, 405, 407].includes(status)) {
    const next = "Check the address, and whether a proxy or a firewall is in the way.";
    return new ModelError(
      "providerRefused",
      `${server} answered with a web page (status ${status}: ${detail}). ${next}`,
    );
  }
  return undefined;
}

/** llama.cpp reports an image that it cannot take with the status 500, and gateways object inside a stream. */
function objectionIn({ status = 200, reason, param = "" }: ErrorReport): FailureDetails["objectsTo"] {
  if (![200, 400, 404, 415, 422, 500].includes(status) || /schema|tools\W/i.test(reason)) return undefined;
  if (BAD_REASONING.test(`${param} ${reason}`)) return "reasoning";
  // A missing model's name may itself contain a word such as "vision".
  return BAD_IMAGE.test(reason.replace(/\S*[-/:]vision\S*/gi, "")) ? "images" : undefined;
}

/** An error inside a stream has no headers, and names the wait in its words. */
function requestedWaitOf({ retryAfterMs, reason }: ErrorReport): number | undefined {
  const wait = NAMED_WAIT.exec(reason)?.[1]?.toLowerCase() ?? "";
  let namedMs = 0;
  for (const [, amount, unit = ""] of wait.matchAll(/([\d.]+) ?(ms|mil|[hms])/g))
    namedMs += Number(amount) * (UNIT_MS[unit] ?? 0);
  return retryAfterMs ?? (namedMs || undefined);
}
