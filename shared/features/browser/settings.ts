import * as z from "zod";

export const BrowserSettings = z.strictObject({
  path: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe("The program of Chrome, Edge or Chromium. Default: the first that is installed."),
});
