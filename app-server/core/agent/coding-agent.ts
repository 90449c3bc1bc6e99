import type { Tool } from "../tools/tool";
import { instructionFiles } from "./instruction-files";
import { sessionNotes } from "./session-notes";
import type { Agent } from "./step";
import system from "./system-prompt.md";

/** The agent behind a chat. */
export function codingAgent(tools: Tool[]): Agent {
  return { system, tools, contextSources: () => [sessionNotes(), instructionFiles()] };
}
