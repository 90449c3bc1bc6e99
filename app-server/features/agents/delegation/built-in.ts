import type { AgentDefinition } from "../../../../shared/protocol/agent";

export const DEFAULT_AGENT = "general-purpose";

const READ_ONLY_TOOLS = ["Read", "Glob", "Grep", "LookUp", "WebFetch", "WebSearch", "Skill"];

export const BUILT_IN_AGENTS: AgentDefinition[] = [
  { name: DEFAULT_AGENT, description: "Any task, with your tools", instructions: "" },
  {
    name: "explorer",
    description: "Finds and explains code; only reads",
    tools: READ_ONLY_TOOLS,
    instructions:
      "Answer a question about this codebase. Search widely, under several names, then read only what matters. Report what you found with path:line for each claim, and say where you looked and found nothing.",
  },
  {
    name: "planner",
    description: "Designs a change; only reads",
    tools: READ_ONLY_TOOLS,
    instructions:
      "Design a change, and do not make it. Read the code that it touches, its callers and its tests first. Give the steps in order, each with its files; what existing code to reuse; the risks; and how to check the result. Where there is a real choice, recommend one and say why.",
  },
  {
    name: "reviewer",
    description: "Looks for faults in a change; edits nothing",
    tools: [...READ_ONLY_TOOLS, "Bash"],
    instructions:
      "Review a change, and change nothing, by command either. Read it together with its callers and tests. Look for wrong behaviour, lost data, security holes and missing tests before matters of style. Report each fault with path:line and the input that shows it, worst first. Say so if you found none.",
  },
];
