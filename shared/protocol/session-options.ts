import * as z from "zod";
import { JobOrigin } from "../features/remote-jobs/protocol";
import { SessionAgent } from "./agent";
import { PermissionMode, Rule } from "./approval";
import { Effort, SpendCap } from "./model";
import { SessionKind } from "./session-kind";
import { Lineage } from "./task";
import { Worktree } from "./worktree";

/** What a session is created with, and keeps. */
export const SessionOrigin = z.object({
  kind: SessionKind,
  project: z.string().describe("The main path of the project that it belongs to."),
  cwd: z.string().describe("The user's folder, with links resolved."),
  workDir: z.string().describe("Where tools work: `cwd`, or its twin in the worktree."),
  environment: z.enum(["local"]),
  worktree: Worktree.nullable(),
  folderId: z.string().nullable().describe("Stays the same when `cwd` is renamed."),
  lineage: Lineage.nullable().describe("Of an agent that works for another session."),
  trial: z
    .object({ isSandboxed: z.boolean(), hidden: z.array(z.string()).describe("Where the answer may lie.") })
    .optional()
    .describe("Of a run of `tiller eval`, and of the agents that work for it."),
  job: JobOrigin.optional().describe("Of a remote job, and of the agents that work for it."),
  forkedFrom: z
    .object({ sessionId: z.string(), seq: z.number(), rootId: z.string().describe("The first session of the tree.") })
    .nullable(),
});

/** What Tiller started a session for. */
export const Assignment = z.object({
  threadId: z.string().optional().describe("Of a dispatch or a speculation."),
  actionId: z.string().optional().describe("Of a worker that initiative started."),
});

/** What can be changed later. */
export const SessionOptions = z.object({
  title: z.string(),
  label: z.string().describe("Its name as a branch of a conversation."),
  pinned: z.boolean(),
  archived: z.boolean(),
  tags: z.array(z.string()),
  metadata: z.record(z.string(), z.unknown()),
  model: z.string().nullable().describe("Null follows the main model."),
  agent: SessionAgent.nullable().describe("Null is Tiller as it comes."),
  effort: Effort,
  permissionMode: PermissionMode,
  permissions: z.array(Rule),
  roots: z.array(z.string()).describe("Further folders of the workspace."),
  spendCap: SpendCap.nullable().describe("Null follows the settings."),
});
