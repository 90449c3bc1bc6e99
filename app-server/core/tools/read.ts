import * as z from "zod";
import { displayPath } from "../../platform/environment/paths";
import { FilePath } from "./file-change";
import { pageOf } from "./page";
import description from "./read.md";
import { defineTool, ToolError } from "./tool";

export const read = defineTool({
  name: "Read",
  description,
  input: z.object({
    file_path: FilePath,
    offset: z.int().min(0).optional().describe("The first line to return, counting from 1."),
    limit: z.int().min(1).optional().describe("How many lines to return."),
  }),
  async prepare({ file_path, offset, limit }, { environment, workDir }) {
    const { path, kind } = await environment.resolve({ from: workDir, path: file_path });
    const name = displayPath(workDir, path);
    return {
      access: { kind: "read", path },
      async run() {
        if (kind === "folder") throw new ToolError(`${name} is a folder. List it with Glob.`);
        const file = await environment.readFile({ path });
        if (!file) throw new ToolError(`${name} does not exist. Find the right path with Glob.`);
        return { output: pageOf(name, file.bytes, offset || 1, limit), file: { path, version: file.version } };
      },
    };
  },
});
