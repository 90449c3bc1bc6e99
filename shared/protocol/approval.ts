import * as z from "zod";
import { Id, Nothing, type MethodTable } from "./spec";

export const PermissionMode = z
  .enum(["default", "acceptEdits", "plan", "bypassPermissions"])
  .meta({ id: "PermissionMode" });
export type PermissionMode = z.infer<typeof PermissionMode>;

export const Rule = z
  .strictObject({
    toolName: z.string().min(1).describe("A tool, or `*`. `Edit` covers all writing tools, `Read` all reading tools."),
    pattern: z.string().min(1).optional().describe("A command with `*` for any text, or a path glob. Omit for all."),
    behavior: z.enum(["allow", "ask", "deny"]),
    project: z.string().optional().describe("The rule holds only in sessions of this folder."),
  })
  .meta({ id: "Rule" });
export type Rule = z.infer<typeof Rule>;

export const EditDiff = z
  .object({
    path: z.string(),
    created: z.boolean(),
    added: z.number(),
    removed: z.number(),
    lines: z.array(z.string()).describe("Unified diff lines, `@@` headers included."),
  })
  .meta({ id: "EditDiff" });
export type EditDiff = z.infer<typeof EditDiff>;

export const Approval = z
  .object({
    approvalId: z.string(),
    callId: z.string(),
    toolName: z.string(),
    access: z.enum(["read", "write", "execute"]),
    subject: z.string().describe("The exact command, or the path."),
    reason: z.string().describe("Why the policy asks."),
    diff: EditDiff.optional(),
    binding: z.string().describe("The file and version that were shown. If they change, Tiller asks again."),
    alwaysRules: z.array(Rule).describe("What `always` would save. Empty when no rule would be safe."),
  })
  .meta({ id: "Approval" });
export type Approval = z.infer<typeof Approval>;

export const approvalMethods = {
  "approval/resolve": {
    summary: "Answer an approval. Any client may, once.",
    params: z.strictObject({
      approvalId: Id,
      decision: z.enum(["allow", "deny"]),
      always: z.boolean().optional().describe("With `allow`: also save `alwaysRules` in the user's settings."),
      note: z.string().max(20_000).optional().describe("With `deny`: words for the model."),
    }),
    result: Nothing,
    errors: ["notFound", "alreadyResolved", "invalidSettings"],
  },
} as const satisfies MethodTable;
