import * as z from "zod";
import { Id, Nothing, Path, type MethodTable } from "./spec";

export const PermissionMode = z
  .enum(["default", "acceptEdits", "plan", "bypassPermissions"])
  .meta({ id: "PermissionMode" });
export type PermissionMode = z.infer<typeof PermissionMode>;

export const Rule = z
  .strictObject({
    toolName: z.string().min(1).describe("A tool, or `*`. `Edit` covers all writing tools, `Read` all reading tools."),
    pattern: z
      .string()
      .min(1)
      .optional()
      .describe("A command or a host with `*` for any text, or a path glob. Omit for all."),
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

export const Question = z.object({
  question: z.string().min(1),
  options: z
    .array(z.object({ label: z.string(), description: z.string().optional() }))
    .max(8)
    .optional(),
  multiSelect: z.boolean().optional(),
});
export type Question = z.infer<typeof Question>;

/** What the user adds to a decision. */
export const Remarks = z.object({
  note: z.string().max(20_000).optional().describe("With `deny`: words for the model."),
  answers: z.array(z.string().max(20_000)).max(10).optional().describe("With `allow`: one for each of `questions`."),
  permissionMode: z
    .enum(["default", "acceptEdits"])
    .optional()
    .describe("With `allow` on a plan: the mode to go on in."),
});
export type Remarks = z.infer<typeof Remarks>;

export const Approval = z
  .object({
    approvalId: z.string(),
    callId: z.string(),
    toolName: z.string(),
    access: z.enum(["read", "write", "execute", "fetch", "call", "answer"]),
    subject: z.string().describe("The exact command, the path, the address or the MCP tool."),
    reason: z.string().describe("Why the policy asks."),
    diff: EditDiff.optional(),
    arguments: z.string().optional().describe("Of an MCP call."),
    questions: z.array(Question).optional(),
    plan: z.string().optional().describe("Markdown."),
    binding: z.string().describe("The file and version that were shown. If they change, Tiller asks again."),
    asker: z.object({ sessionId: z.string(), name: z.string() }).optional().describe("An agent beneath this session."),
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
      ...Remarks.shape,
    }),
    result: Nothing,
    errors: ["notFound", "alreadyResolved", "invalidSettings"],
  },
  "folder/trust": {
    summary: "Let the allow rules, hooks and MCP servers of a folder and those beneath it take effect, or stop that.",
    params: z.strictObject({ cwd: Path, trusted: z.boolean() }),
    result: Nothing,
    errors: ["folderMissing"],
  },
} as const satisfies MethodTable;
