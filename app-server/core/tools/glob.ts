import * as z from "zod";
import description from "./glob.md";
import { defineTool } from "./tool";

export const glob = defineTool({
  name: "Glob",
  description,
  input: z.object({ pattern: z.string().optional(), path: z.string().optional() }),
  async prepare({ pattern, path }, context) {
    const scope = await (await import("./search/scope")).scopeOf(path, pattern, context);
    return {
      access: { kind: "read", path: scope.path, alias: scope.alias },
      run: async () => ({ output: await (await import("./search/glob")).runGlob(scope, context) }),
    };
  },
});
