// The input of the tool ProposeMemory.

import * as z from "zod";
import { MemoryScope } from "../../../../shared/features/memory/scope";

export const MemoryProposalInput = z.object({
  content: z.string(),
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
export const DreamProposalInput = MemoryProposalInput.extend({
  content: z.string().describe("One fact, that stands alone. Empty to retire those that it replaces."),
  reason: z.string().optional().describe("For the user, in a sentence."),
  source_session: z.string().optional().describe("The id of the session that shows it."),
});
export type MemoryProposalInput = z.infer<typeof DreamProposalInput>;
