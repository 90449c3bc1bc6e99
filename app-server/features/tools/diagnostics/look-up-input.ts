import * as z from "zod";

export const LookUpInput = z.object({
  what: z.enum(["definition", "references", "symbols", "rename"]),
  file_path: z.string().min(1).optional(),
  line: z.int().min(1).optional(),
  symbol: z.string().min(1).optional(),
  new_name: z.string().min(1).optional(),
});
export type LookUpInput = z.infer<typeof LookUpInput>;
