// One request that belongs to no session, for a program's own decisions.

import type { Params, Result } from "../../../../shared/protocol/methods";
import { answerOf, requestOf, withinBudgets, withLimit } from "../../../core/agent/call-model";
import type { Peer } from "../../../core/server";
import type { Services } from "../../../core/services";
import { account } from "../../../platform/models/prices";
import { Reply } from "../../../platform/models/reply";

export async function ask(services: Services, params: Params<"model/ask">, peer: Peer): Promise<Result<"model/ask">> {
  const { askId, model = null, apiKey, baseUrl, ...question } = params;
  const { models, settings, store } = services;
  const [stop, reply] = [new AbortController(), new Reply()];
  peer.hold(`ask ${askId}`, () => stop.abort());
  try {
    const user = (await settings.user()).settings;
    // A key that is on file is for the address on file, and goes to no other.
    const isElsewhere = baseUrl && baseUrl !== models.find(user, model).provider.baseUrl;
    const found = await models.endpoint(user, model, apiKey ?? (isElsewhere ? "" : undefined));
    const endpoint = withLimit(
      isElsewhere ? { ...found, baseUrl, headers: {}, query: undefined } : found,
      question.maxTokens,
    );
    const request = requestOf(question, services.secrets.masker());
    const { signal } = stop;
    await withinBudgets({ services, signal }, { endpoint, request, reply }, () =>
      models.stream(endpoint, request, reply, signal).finally(async () => {
        await store.ledger.add((await account(endpoint, reply.tokens)).usage);
      }),
    ).catch((error: unknown) => {
      // One that is aborted while it waits for room in the day's cap returns what it has, which is nothing.
      if (error !== signal.reason) throw error;
    });
    return answerOf(reply);
  } finally {
    peer.release(`ask ${askId}`);
  }
}
