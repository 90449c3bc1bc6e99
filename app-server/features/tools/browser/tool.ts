import * as z from "zod";
import { defineTool } from "../../../core/tools/tool";
import { BROWSER_ACTIONS } from "../../../platform/environment/browser/calls";

const MAX_HOSTS = 30;

const BrowserInput = z.object({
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

export const browserTool = defineTool({
  name: "Browser",
  description:
    "Use a headless browser. open takes a URL or an HTML file. Results show the page, with refs, and its console. type enters text or picks an option, then presses key. read waits for text. eval runs text as JavaScript.",
  input: BrowserInput,
  // The result that calls for it explains it.
  hiddenInputs: ["dismiss"],
  prepare: async (input, context) => (await import("./prepare")).prepareStep(input, context),
});
