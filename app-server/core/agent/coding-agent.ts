import { compactCommand } from "../context/compact-methods";
import { builtInTools } from "../tools/built-in";
import { instructionFiles } from "./instruction-files";
import { sessionNotes } from "./session-notes";
import { permissionsCommand } from "./slash-commands";
import type { Ability, Agent } from "./step";
import system from "./system-prompt.md";

/** The agent behind a chat. Earlier abilities wrap a call from further out. */
export function codingAgent(abilities: Ability[]): Agent {
  const own: Ability = {
    equip: () => ({ tools: builtInTools, source: sessionNotes() }),
    commands: () => [compactCommand, permissionsCommand],
  };
  return { system, abilities: [own, { equip: () => ({ source: instructionFiles() }) }, ...abilities] };
}
