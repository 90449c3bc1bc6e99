import * as z from "zod";
import { Effort, ModelRef } from "../../protocol/model";
import { PermissionMode } from "../../protocol/permissions";
import { Id, OfSession, type MethodTable } from "../../protocol/spec";

export const StableMessage = z
  .object({
    messageId: z.string().describe("The `seq` of the message's event."),
    role: z.enum(["user", "assistant"]),
    text: z.string().describe("The start of the message."),
  })
  .meta({ id: "StableMessage" });
export type StableMessage = z.infer<typeof StableMessage>;

export const Branch = z
  .object({
    branchId: z
      .string()
      .describe("A session's id. For a rewound branch, it is the id of the checkpoint that restores the branch."),
    sessionId: z.string(),
    kind: z.enum(["session", "rewound"]),
    parentId: z.string().nullable().describe("The branch that this one diverged from."),
    title: z.string(),
    label: z.string(),
    isActive: z.boolean().describe("This is true for the current conversation of the session that was asked about."),
    latest: z.string().describe("The start of the user's last message in the branch."),
    summary: z
      .string()
      .nullable()
      .describe("The summary from `session/summarise`. It is null again once the branch has grown."),
  })
  .meta({ id: "Branch" });
export type Branch = z.infer<typeof Branch>;

const Copy = z.strictObject({
  sessionId: Id,
  messageId: Id.optional().describe(
    "The last message to copy, given by its `seq`, event id or `messageId`. Default: all messages are copied.",
  ),
  label: z.string().max(200).optional(),
  model: ModelRef.optional(),
  effort: Effort.optional(),
  permissionMode: PermissionMode.optional(),
});
const Copied = z.object({ sessionId: z.string(), workDir: z.string() });
const errors = ["notFound", "turnRunning", "unknownModel", "folderMissing", "gitFailed", "readOnly"] as const;
const Tree = z.object({ branches: z.array(Branch).describe("Each branch comes after its parent.") });

export const treeMethods = {
  "session/messages": {
    summary: "List the messages of the current conversation from which it can be forked.",
    params: OfSession,
    result: z.object({ items: z.array(StableMessage) }),
    errors: ["notFound"],
  },
  "session/fork": {
    summary: "Create a session in the same tree, with a copy of the conversation up to a message. No file is changed.",
    params: Copy,
    result: Copied,
    errors,
  },
  "session/clone": {
    summary: "Copy a session as `session/fork` does, but make the copy the root of a new tree.",
    params: Copy,
    result: Copied,
    errors,
  },
  "session/tree": {
    summary: "List all branches of a session's conversation, which are its forks and the parts that were rewound.",
    params: OfSession,
    result: Tree,
    errors: ["notFound"],
  },
  "session/summarise": {
    summary: "Have the `min` model summarise the inactive branches that have no summary.",
    params: OfSession,
    result: Tree,
    errors: ["notFound", "noModel", "missingKey", "spendCap", "providerBusy", "providerRefused"],
  },
} as const satisfies MethodTable;

export const treeEvents = {
  "branch.summarised": z
    .object({ lastSeq: z.number(), summary: z.string() })
    .describe("The branch that ends at the event `lastSeq` was summarised."),
};
