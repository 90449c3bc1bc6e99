// The WebFetch and WebSearch tools. See docs/web.md.

import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";

export function web({ cluster }: Services): Feature {
  const toolset: AgentHooks["toolset"] = async ({ services, state }) => {
    const { searcherOf, webFetch, webSearch } = await import("./tools");
    // A fetch would go out from this process's own host, which a tenant may not use.
    const fetching = cluster?.isTenant ? [] : [webFetch];
    return { tools: (await searcherOf(services, state)) ? [...fetching, webSearch] : fetching };
  };
  return { name: "web", hooks: { toolset } };
}
