// Claude on Amazon Bedrock and Google Vertex AI. The format is Anthropic's, and only the address and the sign-in differ.

import type { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { textHead } from "../../../../shared/util/truncate";
import { ModelError } from "../errors/model-error";
import { reportOf } from "../errors/report";
import type { Adapter, Endpoint } from "../request";
import { streamWith } from "./anthropic";
import { bodyOf, type Body } from "./anthropic-request";
import { bedrockClient, vertexClient } from "./cloud-clients";
import { cachingClient, clientOptions } from "./transport";

const NO_CREDENTIALS = /credential|projectId|sso|token.{0,40}(expired|invalid)|expired.?token|invalid_grant|reauth/i;
const HOW_TO_SIGN_IN = {
  bedrock: "Run `aws sso login` or `aws configure`, or enter a Bedrock API key.",
  vertex: "Run `gcloud auth application-default login`, and set the provider's project.",
};

function makeClient(endpoint: Endpoint): BaseAnthropic {
  const { api, apiKey, headers, cloud = { region: "" } } = endpoint;
  const { apiKey: _, ...common } = clientOptions(endpoint);
  // These clients set the `authorization` header themselves.
  const options = { ...common, defaultHeaders: headers, streamIdleTimeout: null, openTelemetry: false as const };
  return api === "bedrock"
    ? bedrockClient(options, cloud.region, apiKey, cloud.awsProfile)
    : vertexClient(options, cloud.region, cloud.project);
}

let clientFor = cachingClient(makeClient);

export const anthropicInCloud: Adapter<Body> = {
  bodyOf,
  async stream(endpoint, body, reply, signal) {
    try {
      await streamWith(clientFor(endpoint), endpoint, body, reply, signal);
    } catch (error) {
      // A client keeps the credentials that it first found, or its failure to find any, and the user may sign in anew.
      clientFor = cachingClient(makeClient);
      throw (!endpoint.apiKey && !reply.parts.length && signInFailure(error, endpoint)) || error;
    }
  },
};

function signInFailure(error: unknown, { api, provider }: Endpoint): ModelError | undefined {
  const { status, reason } = reportOf(error);
  const cause = (error as Error).cause;
  const detail = status === undefined && cause instanceof Error ? `${reason} ${cause.message}` : reason;
  const isSignIn = status === 401 || ((status === undefined || status === 403) && NO_CREDENTIALS.test(detail));
  if (!isSignIn) return undefined;
  const next = HOW_TO_SIGN_IN[api === "bedrock" ? "bedrock" : "vertex"];
  return new ModelError("authentication", `Tiller cannot sign in to ${provider} (${textHead(detail, 500)}). ${next}`);
}
