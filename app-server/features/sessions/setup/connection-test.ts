// The connection test: a tool call, and a second request with its result.

import { isKind, TillerError } from "../../../../shared/protocol/errors";
import { lightFetch } from "../../../platform/models/apis/light-fetch";
import { doubtAbout } from "../../../platform/models/key-text";
import type { Endpoint } from "../../../platform/models/request";
import { tryToolRound, withoutLessons, type Prober } from "./probe";

/** A local server may have to load the model first. */
export const TEST_TIMEOUT_MS = 120_000;

const QUESTION = 'Call LookUpCode for the door "front". Then reply with the code that it returns.';

/** Throws if a request fails. Returns the reasons why a model that answers may still not work well. */
export async function testConnection(prober: Prober, endpoint: Endpoint): Promise<string[]> {
  const { model, apiKey = "" } = endpoint;
  // A user who has reached a cap must still be able to set up a cheaper model.
  const round = await tryToolRound({ ...prober, isExempt: true }, endpoint, QUESTION).catch((error: unknown) => {
    const doubt = isKind(error, "authentication") && doubtAbout(apiKey);
    throw doubt ? new TillerError("authentication", `${error.message} ${doubt}`) : error;
  });
  const next = "Pick a model that is made for tool use, or check that the server has tool calling turned on.";
  if (!round.calls.length) {
    const effect = "Without tools it can chat, but it cannot read or change files.";
    return [`${model} answered, but did not call the test's tool. ${effect} ${next}`];
  }
  if (!round.areCallsValid) return [`${model} called the test's tool with a wrong name or input. ${next}`];
  if (!round.hasReadResults) return [`${model} called the test's tool, but ignored its result. ${next}`];
  return [];
}

/** Tests the endpoint's address, and then others on its origin for as long as no API answers at the path. */
export async function findWorkingAddress(
  prober: Prober,
  endpoint: Endpoint,
  others: string[],
): Promise<{ baseUrl: string; warnings: string[] }> {
  const failures: TillerError[] = [];
  for (const baseUrl of [endpoint.baseUrl, ...others]) {
    const responses: Response[] = [];
    const send: typeof fetch = async (url, init) => {
      const response = await (endpoint.fetch ?? lightFetch)(url, init);
      responses.push(response);
      return response;
    };
    try {
      const fresh = await withoutLessons(prober.services, { ...endpoint, baseUrl, fetch: send });
      return { baseUrl, warnings: await testConnection(prober, fresh) };
    } catch (error) {
      const mayBeWrongPath = responses.length > 0 && responses.every(suggestsWrongPath);
      if (!(error instanceof TillerError) || error.kind === "cancelled" || !mayBeWrongPath) throw error;
      failures.push(error);
    }
  }
  // A wrong model and a wrong path both give 404. Only at the right path does the server's reason speak of a model.
  const [telling] = [...failures.filter(({ message }) => /\(.*\bmodel\b.*\)/i.test(message)), ...failures];
  throw telling as TillerError;
}

/** LM Studio, and any server with a web page, answers an unknown path with the status 200. */
function suggestsWrongPath({ ok, status, headers }: Response): boolean {
  if (ok) return !headers.get("content-type")?.includes("event-stream");
  return status === 404 || status === 405 || (status >= 300 && status < 400);
}

/** The addresses that a user may have meant, if `/v1` is missing or is there once too often. */
export function addressesNear({ baseUrl, api, query }: Endpoint): string[] {
  // Anthropic's path has the version in it, and an address that ends in `#` is meant as it is.
  if (api === "anthropic" || baseUrl.endsWith("#")) return [];
  // Azure's dated addresses are whole with their version, and without one only its v1 API answers.
  if (query?.["api-version"]) return [];
  if (baseUrl.endsWith("/v1")) return [baseUrl.slice(0, -"/v1".length)];
  if (/\/openai\/deployments\/[^/]+$/.test(baseUrl)) return [baseUrl.replace(/deployments\/[^/]+$/, "v1")];
  if (baseUrl.endsWith("/api")) return [`${baseUrl}/v1`, baseUrl.replace(/api$/, "v1")];
  return new URL(baseUrl).pathname === "/" ? [`${baseUrl}/v1`, `${baseUrl}/api/v1`] : [`${baseUrl}/v1`];
}
