import * as z from "zod";
import { PermissionMode } from "../../protocol/approval";
import { Effort, ModelRef } from "../../protocol/model";
import { Id, OfSession, type MethodTable } from "../../protocol/spec";

export const StableMessage = z
  .object({
    messageId: z.string().describe("The `seq` of its event."),
    role: z.enum(["user", "assistant"]),
    text: z.string().describe("Its start."),
  })
  .meta({ id: "StableMessage" });
export type StableMessage = z.infer<typeof StableMessage>;

export const Branch = z
  .object({
    branchId: z.string().describe("A session's id, or for a rewound stretch the checkpoint that brings it back."),
    sessionId: z.string(),
    kind: z.enum(["session", "rewound"]),
    parentId: z.string().nullable().describe("The branch that it parted from."),
    title: z.string(),
    label: z.string(),
    isActive: z.boolean().describe("It is the present conversation of the session that was asked about."),
    latest: z.string().describe("The start of its last message from the user."),
    summary: z.string().nullable().describe("From `session/summarise`, while the branch has not grown."),
  })
  .meta({ id: "Branch" });
export type Branch = z.infer<typeof Branch>;

const Copy = z.strictObject({
  sessionId: Id,
  messageId: Id.optional().describe("The last message to take: its `seq`, event id or `messageId`. Default: all."),
  label: z.string().max(200).optional(),
  model: ModelRef.optional(),
  effort: Effort.optional(),
  permissionMode: PermissionMode.optional(),
});
const Copied = z.object({ sessionId: z.string(), workDir: z.string() });
const errors = ["notFound", "turnRunning", "unknownModel", "folderMissing", "gitFailed", "readOnly"] as const;
const Tree = z.object({ branches: z.array(Branch).describe("Each after its parent.") });

export const treeMethods = {
  "session/messages": {
    summary: "The messages of the present conversation from which it can be forked.",
    params: OfSession,
    result: z.object({ items: z.array(StableMessage) }),
    errors: ["notFound"],
  },
  "session/fork": {
    summary: "A new session in the same tree, with the conversation up to a message. No file is changed.",
    params: Copy,
    result: Copied,
    errors,
  },
  "session/clone": {
    summary: "As `session/fork`, but the copy begins a tree of its own.",
    params: Copy,
    result: Copied,
    errors,
  },
  "session/tree": {
    summary: "All the branches of a session's conversation: forks, and stretches that were rewound.",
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
  "branch.summarised": z.object({ lastSeq: z.number(), summary: z.string() }).describe("Of the path to a message."),
};
