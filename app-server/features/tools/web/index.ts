// The WebFetch tool.

import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";

const hooks: AgentHooks = { toolset: async () => ({ tools: [(await import("./tool")).webFetch] }) };

export function web({ cluster }: Services): Feature {
  // The request would go out from this process's own host, which a tenant may not use.
  return { name: "web", hooks: cluster?.isTenant ? undefined : hooks };
}
