// The Browser tool. See docs/browser.md.

import type { Feature } from "../../../core/feature";

export function browser(): Feature {
  return { name: "browser", hooks: { toolset: async () => ({ tools: [(await import("./tool")).browserTool] }) } };
}
