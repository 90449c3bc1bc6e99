import { defineTool, type Tool } from "../../../core/tools/tool";
import type { Libraries } from "./libraries";
import { DreamtWish, Wish } from "./wish";

export function proposeMemory(libraries: Libraries, isDream: boolean): Tool {
  return defineTool<Wish>({
    name: "ProposeMemory",
    description:
      "Propose a lasting fact or preference for later sessions, which the user accepts or not. Never a secret, or what the code shows.",
    input: isDream ? DreamtWish : Wish,
    prepare: (wish, context) => ({ run: async () => (await import("./propose")).propose(libraries, wish, context) }),
  });
}
