import * as z from "zod";

export const Question = z.object({
  question: z.string().min(1),
  options: z
    .array(z.object({ label: z.string(), description: z.string().optional() }))
    .max(8)
    .optional(),
  multiSelect: z.boolean().optional(),
});
export type Question = z.infer<typeof Question>;
