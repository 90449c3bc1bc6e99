import * as z from "zod";

export const MemoryScope = z.enum(["user", "project", "agent"]);
export type MemoryScope = z.infer<typeof MemoryScope>;
