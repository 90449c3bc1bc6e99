import * as z from "zod";
import { Rule } from "./permissions";
import { Question } from "./question";
import { Id, Nothing, Path, type MethodTable } from "./spec";

const FileSummary = z.object({ path: z.string(), created: z.boolean(), added: z.number(), removed: z.number() });

export const EditDiff = z
  .object({
    ...FileSummary.shape,
    lines: z.array(z.string()).describe("The lines of a unified diff, including the `@@` headers."),
    files: z
      .array(
        FileSummary.extend({ deleted: z.boolean().optional(), oldPath: z.string().optional(), lineCount: z.number() }),
      )
      .optional()
      .describe(
        "Set if the call changes several files, or moves or deletes one. `path` is then the first of them, and `lines` has, for each, a `---` line, a `+++` line and `lineCount` more.",
      ),
  })
  .meta({ id: "EditDiff" });
export type EditDiff = z.infer<typeof EditDiff>;

/** The optional fields that the user can send with a decision. */
export const Remarks = z.object({
  note: z.string().max(20_000).optional().describe("This note is sent to the model, with either decision."),
  isHeadless: z
    .boolean()
    .optional()
    .describe("With `deny`: nobody could be asked, so this is not the user's own refusal."),
  answers: z
    .array(z.string().max(20_000))
    .max(10)
    .optional()
    .describe("With `allow`, give one answer for each of the approval's `questions`."),
  editedPlan: z
    .string()
    .max(200_000)
    .regex(/\S/, "the plan is empty")
    .optional()
    .describe("The user's edit of the approval's `plan`, which the model gets with either decision."),
  permissionMode: z
    .enum(["default", "acceptEdits", "auto"])
    .optional()
    .describe("With `allow` on a plan or an edit, the chat continues in this mode."),
});
export type Remarks = z.infer<typeof Remarks>;

export const Approval = z
  .object({
    approvalId: z.string(),
    callId: z.string(),
    toolName: z.string(),
    access: z
      .enum(["read", "write", "execute", "fetch", "call", "answer", "network"])
      .describe(
        "With `network`, a sandboxed command or the browser is already running, and waits for the host in `subject`. The browser may list several, with commas.",
      ),
    subject: z.string().describe("The exact command, the paths, the address, the query or the MCP tool."),
    folder: z.string().optional().describe("The folder in which a command runs, unless that is the session's own."),
    reason: z.string().describe("The reason why the call needs approval."),
    description: z.string().optional().describe("The model's own description of a command, which may be wrong."),
    offersEditMode: z.boolean().optional().describe("Edit mode would allow this edit, so a card can offer that mode."),
    diff: EditDiff.optional(),
    arguments: z.string().optional().describe("The arguments of an MCP call, or the command that waits for a host."),
    questions: z.array(Question).optional(),
    plan: z.string().optional().describe("The plan to approve, as Markdown."),
    binding: z
      .string()
      .describe("This identifies the files and versions that were shown. If they change, Tiller asks again."),
    asker: z
      .object({ sessionId: z.string(), name: z.string() })
      .optional()
      .describe("The agent that asks, if it is an agent under this session."),
    alwaysRules: z
      .array(Rule)
      .describe("The rules that `always` would save. The list is empty if no rule would be safe."),
  })
  .meta({ id: "Approval" });
export type Approval = z.infer<typeof Approval>;

export const RuleScope = z.enum(["chat", "project", "everywhere"]);
export type RuleScope = z.infer<typeof RuleScope>;

export const approvalMethods = {
  "approval/resolve": {
    summary: "Answer an approval. Any client may answer, but only the first answer counts.",
    params: z.strictObject({
      approvalId: Id,
      decision: z.enum(["allow", "deny"]),
      always: z
        .boolean()
        .optional()
        .describe("With `allow`, also save the approval's `alwaysRules` in the user's settings, for this project."),
      scope: RuleScope.optional().describe(
        "With `allow`, also save the rules, for this chat, this project or everywhere.",
      ),
      rules: z
        .array(Rule)
        .min(1)
        .max(50)
        .optional()
        .describe("The user's edit of `alwaysRules`, to be saved in their place."),
      ...Remarks.shape,
    }),
    result: Nothing,
    errors: ["notFound", "alreadyResolved", "invalidSettings"],
  },
  "folder/trust": {
    summary:
      "Trust a folder and its subfolders, so that their allow rules, hooks and MCP servers take effect, or revoke that trust.",
    params: z.strictObject({ cwd: Path, trusted: z.boolean() }),
    result: Nothing,
    errors: ["folderMissing"],
  },
} as const satisfies MethodTable;
