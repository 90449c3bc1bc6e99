import * as z from "zod";
import { defineTool } from "../tool";
import description from "./apply-patch.md";

export const applyPatch = defineTool({
  name: "apply_patch",
  standsFor: ["Edit", "Write"],
  isFreeForm: true,
  hasLargeInput: true,
  description,
  input: z.object({ input: z.string().describe("The whole patch.") }),
  prepare: async ({ input }, context) => (await import("./prepare-patch")).preparePatch(input, context),
});
