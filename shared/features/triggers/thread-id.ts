import * as z from "zod";

export const Line = z
  .string()
  .trim()
  .min(1)
  .max(300)
  .regex(/^\P{Cc}*$/u, "it contains a line break or a control character");

export const ThreadId = Line.describe(
  "A thread is named like `branch:NAME` or `github:OWNER/REPOSITORY#12`, or has any name of your own.",
);
