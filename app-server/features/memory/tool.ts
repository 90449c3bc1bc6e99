import * as z from "zod";
import { MemoryScope } from "../../../shared/protocol/memory";
import { defineTool, type Tool } from "../../core/tools/tool";
import type { Libraries } from "./libraries";

const Wish = z.object({
  content: z.string().describe("One fact, that stands alone."),
  keywords: z
    .string()
    .optional()
    .describe(
      "10 to 20 other words for it that a later request might use: synonyms, symptoms, tasks, concrete examples.",
    ),
  scope: MemoryScope.optional(),
  always: z.boolean().optional().describe("For every session."),
  replaces: z.array(z.string()).optional().describe("Memories, by name."),
});
const DreamtWish = Wish.extend({
  content: z.string().describe("One fact, that stands alone. Empty to retire those that it replaces."),
  reason: z.string().optional().describe("For the user, in a sentence."),
  source_session: z.string().optional().describe("The id of the session that shows it."),
});
export type Wish = z.infer<typeof DreamtWish>;

export function proposeMemory(libraries: Libraries, isDream: boolean): Tool {
  return defineTool<Wish>({
    name: "ProposeMemory",
    description:
      "Propose a lasting fact or preference for later sessions, which the user accepts or not. Never a secret, or what the code shows.",
    input: isDream ? DreamtWish : Wish,
    prepare: (wish, context) => ({ run: async () => (await import("./propose")).propose(libraries, wish, context) }),
  });
}
