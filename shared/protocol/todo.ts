import * as z from "zod";

export const Todo = z.object({ content: z.string().min(1), status: z.enum(["pending", "in_progress", "completed"]) });
export type Todo = z.infer<typeof Todo>;
