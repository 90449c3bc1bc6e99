import * as z from "zod";

export const ShellState = z
  .object({
    folder: z.string().describe("Where the next command starts. It is relative to `workDir` if it lies within it."),
    variables: z.array(z.string()).describe("The names of the variables that commands have exported or unset."),
    functions: z.array(z.string()).describe("The names of the shell functions that commands have defined."),
    valuesId: z.string().optional().describe("Names the values, which stay on the machine that runs the commands."),
  })
  .meta({ id: "ShellState" });
export type ShellState = z.infer<typeof ShellState>;
