// Finds the region, the account and the address of Claude on a cloud platform, as that platform's own tools would.

import { TillerError } from "../../../shared/protocol/errors";
import { PROVIDER_PROFILES } from "./profiles";
import type { Provider } from "./providers";
import type { Endpoint } from "./request";

export async function locateInCloud(
  provider: Provider,
  variables: NodeJS.ProcessEnv,
): Promise<Pick<Endpoint, "baseUrl" | "cloud">> {
  const isBedrock = provider.api === "bedrock";
  const region = (
    provider.region || (await (isBedrock ? awsRegion(provider, variables) : googleRegion(variables)))
  ).trim();
  // The region becomes part of a host's name.
  if (!/^[a-z0-9-]+$/.test(region))
    throw new TillerError("invalidSettings", `"${region}" is not a valid region for ${provider.name}. Correct it.`);
  const project = provider.project || variables.ANTHROPIC_VERTEX_PROJECT_ID || variables.GOOGLE_CLOUD_PROJECT;
  const isUsualAddress = provider.baseUrl === PROVIDER_PROFILES[isBedrock ? "bedrock" : "vertex"].baseUrl;
  const regional = isBedrock ? `https://bedrock-runtime.${region}.amazonaws.com` : vertexAddress(region);
  return {
    baseUrl: isUsualAddress ? regional : provider.baseUrl,
    cloud: { region, project, awsProfile: provider.awsProfile },
  };
}

async function awsRegion({ awsProfile }: Provider, variables: NodeJS.ProcessEnv): Promise<string> {
  const named = variables.AWS_REGION || variables.AWS_DEFAULT_REGION;
  if (named) return named;
  const { awsRegionOf } = await import("./apis/cloud-clients");
  return (await awsRegionOf(awsProfile || variables.AWS_PROFILE || "default")) ?? "us-east-1";
}

async function googleRegion(variables: NodeJS.ProcessEnv): Promise<string> {
  return variables.CLOUD_ML_REGION || variables.GOOGLE_CLOUD_LOCATION || "global";
}

function vertexAddress(region: string): string {
  if (region === "global") return PROVIDER_PROFILES.vertex.baseUrl;
  const isMultiRegion = !region.includes("-");
  return isMultiRegion
    ? `https://aiplatform.${region}.rep.googleapis.com/v1`
    : `https://${region}-aiplatform.googleapis.com/v1`;
}
