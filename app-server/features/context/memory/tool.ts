import { defineTool, type Tool } from "../../../core/tools/tool";
import type { MemoryLibraries } from "./libraries";
import { DreamProposalInput, MemoryProposalInput } from "./tool-input";

export function proposeMemory(libraries: MemoryLibraries, isDream: boolean): Tool {
  return defineTool<MemoryProposalInput>({
    name: "ProposeMemory",
    description:
      "Propose one self-contained, lasting fact or preference for later sessions, which the user accepts or not. Never a secret, or what the code shows.",
    input: isDream ? DreamProposalInput : MemoryProposalInput,
    prepare: (wish, context) => ({ run: async () => (await import("./propose")).propose(libraries, wish, context) }),
  });
}
