import * as z from "zod";
import { defineTool, ToolError, type Tool } from "../../../core/tools/tool";
import { findSkill, withArguments, type PromptFile } from "./load";

export function skillTool(skills: PromptFile[]): Tool {
  return defineTool({
    name: "Skill",
    description:
      "Load the instructions of one of the listed skills, and follow them. Do so before you start on a task that it fits.",
    input: z.object({ skill: z.string(), args: z.string().optional() }),
    prepare: ({ skill, args = "" }) => ({
      async run() {
        const entry = findSkill(skills, skill);
        if (!entry)
          throw new ToolError(
            `There is no skill "${skill}". The skills are: ${skills.map(({ name }) => name).join(", ")}.`,
          );
        return { output: withArguments(entry, args) };
      },
    }),
  });
}
