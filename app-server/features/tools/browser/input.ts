import * as z from "zod";
import { BROWSER_ACTIONS } from "../../../platform/environment/browser/calls";

const MAX_HOSTS = 30;

export const BrowserInput = z.object({
  action: z.enum(BROWSER_ACTIONS),
  url: z.string().optional(),
  ref: z.string().optional(),
  text: z.string().optional(),
  key: z.string().optional(),
  size: z.string().optional().describe("Such as 390x844"),
  hosts: z
    .array(z.string())
    .refine(({ length }) => length <= MAX_HOSTS, `takes at most ${MAX_HOSTS}`)
    .optional(),
  offset: z.int().min(0).optional(),
  dismiss: z.boolean().optional(),
});
export type BrowserInput = z.infer<typeof BrowserInput>;
