import * as z from "zod";

export const Line = z
  .string()
  .trim()
  .min(1)
  .max(300)
  .regex(/^\P{Cc}*$/u, "it holds a line break or a control character");

export const ThreadId = Line.describe("Such as `branch:NAME`, `github:OWNER/REPOSITORY#12`, or any name of your own.");
