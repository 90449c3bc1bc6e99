import * as z from "zod";

export const PermissionMode = z
  .enum(["default", "acceptEdits", "auto", "plan", "bypassPermissions"])
  .meta({ id: "PermissionMode" });
export type PermissionMode = z.infer<typeof PermissionMode>;

export const Rule = z
  .strictObject({
    toolName: z
      .string()
      .min(1)
      .describe(
        "A tool's name, or `*` for all tools. `Edit` covers all tools that write, and `Read` all tools that read.",
      ),
    pattern: z
      .string()
      .min(1)
      .optional()
      .describe("A command or a host in which `*` matches any text, or a path glob. Omit this to match every call."),
    behavior: z.enum(["allow", "ask", "deny"]),
    project: z.string().optional().describe("The rule applies only to sessions of this folder."),
  })
  .meta({ id: "Rule" });
export type Rule = z.infer<typeof Rule>;
