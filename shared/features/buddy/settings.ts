import * as z from "zod";

export const Buddy = z
  .strictObject({
    name: z.string().trim().min(1).max(40),
    persona: z.string().trim().max(2000).optional(),
    muted: z.boolean().optional(),
    pets: z.int().min(0).optional(),
  })
  .meta({ id: "Buddy" });
export type Buddy = z.infer<typeof Buddy>;
