import * as z from "zod";
import description from "./glob.md";
import { prepareSearch, SearchPath } from "./search";
import { defineTool } from "./tool";

const MAX_PATHS = 200;

export const glob = defineTool({
  name: "Glob",
  description,
  input: z.object({ pattern: z.string().min(1), path: SearchPath }),
  prepare: ({ pattern, path }, context) =>
    prepareSearch({ path, args: ["--files"], glob: pattern, limit: MAX_PATHS }, context),
});
