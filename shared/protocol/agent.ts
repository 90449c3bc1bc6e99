import * as z from "zod";
import { Effort, ModelRef } from "./model";
import { PermissionMode } from "./permissions";

const Names = z.array(z.string().min(1).max(200)).max(500).optional();

export const WorkspaceAccess = z.enum(["none", "read-only", "workspace", "full"]);
export type WorkspaceAccess = z.infer<typeof WorkspaceAccess>;

/** A model reads the descriptions in this file, because `AgentDefinition` is part of the input of ProposeDefinition. */
export const SessionAgent = z
  .strictObject({
    name: z.string().min(1).max(200),
    instructions: z.string().max(200_000).describe("Added to Tiller's own."),
    promptMode: z.enum(["extend", "replace"]).optional().describe("With `replace`, in place of Tiller's own."),
    standsAlone: z.boolean().optional().describe("They replace Tiller's own, and no context is added."),
    tools: Names.describe("Only these. `*` is any text."),
    disallowedTools: Names,
    skills: Names.describe("Loaded before the first request."),
    memory: z.enum(["user", "project", "local"]).optional().describe("Whose notes for this agent are loaded."),
    workspaceAccess: WorkspaceAccess.optional().describe("`workspace` keeps the file tools in the session's folders."),
    allowedAgents: Names.describe("It may delegate only to these."),
    requiredMcpServers: Names,
    maxIterations: z.int().min(1).optional().describe("Replies in one turn."),
    timeoutSeconds: z
      .number()
      .positive()
      .max(2_000_000)
      .optional()
      .describe("Of one turn, without waiting for the user."),
  })
  .meta({ id: "SessionAgent" });
export type SessionAgent = z.infer<typeof SessionAgent>;

export const AgentDefinition = SessionAgent.extend({
  description: z.string().max(20_000).describe("When to delegate to it."),
  model: ModelRef.optional(),
  effort: Effort.optional(),
  permissionMode: PermissionMode.optional().describe("Never wider than its parent's."),
  background: z.boolean().optional(),
  isolation: z.enum(["worktree"]).optional(),
}).meta({ id: "AgentDefinition" });
export type AgentDefinition = z.infer<typeof AgentDefinition>;
