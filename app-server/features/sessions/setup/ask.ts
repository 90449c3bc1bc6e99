// Requests to a model that belong to no session.

import { TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import { askWithoutSession } from "../../../core/agent/call-model";
import type { Peer } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { Endpoint } from "../../../platform/models/request";

/** A local server may have to load the model first. */
const TEST_TIMEOUT_MS = 120_000;

export async function ask(services: Services, params: Params<"model/ask">, peer: Peer): Promise<Result<"model/ask">> {
  const { askId, model = null, apiKey, baseUrl, ...question } = params;
  const { models, settings } = services;
  const stop = new AbortController();
  peer.hold(`ask ${askId}`, () => stop.abort());
  try {
    const user = (await settings.user()).settings;
    // A saved key belongs to the saved address, and is never sent to another.
    const isElsewhere = baseUrl && baseUrl !== models.find(user, model).provider.baseUrl;
    const found = await models.endpoint(user, model, apiKey ?? (isElsewhere ? "" : undefined));
    const endpoint = isElsewhere ? { ...found, baseUrl, headers: {}, query: undefined } : found;
    return await askWithoutSession({ services, signal: stop.signal }, endpoint, question);
  } finally {
    peer.release(`ask ${askId}`);
  }
}

/** Sends one short request, and throws unless it is answered. */
export async function testConnection(services: Services, endpoint: Endpoint): Promise<void> {
  const question = { system: "This is a connection test.", text: "Reply with the word OK." };
  const signal = AbortSignal.timeout(TEST_TIMEOUT_MS);
  // A user who has reached a cap must still be able to set up a cheaper model.
  await askWithoutSession({ services, signal, isExempt: true }, endpoint, question);
  if (signal.aborted)
    throw new TillerError("unreachable", `${endpoint.provider} did not answer in two minutes. Check its address.`);
}
