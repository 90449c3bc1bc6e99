// The official clients for Claude on Amazon Bedrock and Google Vertex AI. They are large, so this file is a side bundle.

import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import type { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { fromNodeProviderChain } from "@aws-sdk/credential-providers";
import { loadSharedConfigFiles } from "@smithy/core/config";

type Options = NonNullable<ConstructorParameters<typeof AnthropicVertex>[0]>;

export function bedrockClient(options: Options, awsRegion: string, apiKey?: string, profile?: string): BaseAnthropic {
  // With no profile in the settings, the SDK's own chain reads the variables and then the AWS files.
  const providerChainResolver = profile ? async () => fromNodeProviderChain({ profile }) : undefined;
  // An empty key keeps the SDK from reading one from the environment that was not meant for this address.
  return new AnthropicBedrock({ ...options, apiKey: apiKey ?? "", awsRegion, providerChainResolver });
}

export function vertexClient(options: Options, region: string, projectId?: string): BaseAnthropic {
  return new AnthropicVertex({ ...options, region, projectId });
}

/** The region that the AWS command line would use for a profile. */
export async function awsRegionOf(profile: string): Promise<string | undefined> {
  const { configFile, credentialsFile } = await loadSharedConfigFiles({ ignoreCache: true });
  return configFile[profile]?.region ?? credentialsFile[profile]?.region;
}
