// Runs of definitions. Every kind of definition is compiled to one flat plan, which is logged when the run starts.

import * as z from "zod";
import { AgentDefinition } from "../../protocol/agent";
import { Usage } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, OfSession, Path, type MethodTable } from "../../protocol/spec";
import { Condition, DefinitionKind } from "./definitions";

export const PlanNode = z.object({
  id: z
    .string()
    .describe("The node's id is prefixed with the ids of the nodes that contain it, each followed by a slash."),
  agent: z.string().optional().describe("A key of `agents`. A node without an agent only passes its inputs on."),
  prompt: z.string().optional(),
  isChooser: z
    .boolean()
    .optional()
    .describe("If true, the node's output picks the edge along which its inputs are passed on."),
});
export type PlanNode = z.infer<typeof PlanNode>;

export const PlanEdge = z.object({
  from: z.string(),
  to: z.string(),
  when: Condition.optional(),
  isFallback: z.boolean().optional().describe("If true, the edge is taken when no other edge from its node is."),
  loop: z
    .object({
      maxRounds: z.number(),
      within: z.string().describe("The count of rounds is reset when an outer loop repeats this node."),
    })
    .optional(),
});
export type PlanEdge = z.infer<typeof PlanEdge>;

export const Plan = z
  .object({
    nodes: z
      .array(PlanNode)
      .describe("Each node comes after those that lead to it. The output of the last node is the run's result."),
    edges: z.array(PlanEdge),
    agents: z.record(z.string(), AgentDefinition),
  })
  .meta({ id: "Plan" });
export type Plan = z.infer<typeof Plan>;

export const NodeReport = z
  .object({
    id: z
      .string()
      .describe("The node's id in the definition. The ids of the nodes nested in the node `a` start with `a/`."),
    status: z.enum(["pending", "running", "waiting", "completed", "skipped", "failed", "cancelled"]),
    rounds: z.number().describe("The number of times that the node has started."),
    taskId: z.string().nullable().describe("The session of the node's latest round."),
    output: z.string(),
    usage: Usage.describe("The usage of all of the node's rounds, and of all nodes nested in it."),
  })
  .meta({ id: "NodeReport" });
export type NodeReport = z.infer<typeof NodeReport>;

export const RunReport = z
  .object({
    kind: DefinitionKind,
    name: z.string(),
    status: z.enum(["running", "waiting", "completed", "failed", "cancelled", "interrupted"]),
    output: z.string(),
    error: z.string().nullable(),
    nodes: z.array(NodeReport),
  })
  .meta({ id: "RunReport" });
export type RunReport = z.infer<typeof RunReport>;

export const runMethods = {
  "definition/run": {
    summary: "Validate a definition, and run it in a new session, in one turn. Its nodes are that session's tasks.",
    params: z.strictObject({
      cwd: Path,
      kind: DefinitionKind,
      name: Id,
      input: z.string().max(MAX_MESSAGE_CHARACTERS),
      autoWorktree: z.boolean().optional(),
    }),
    result: z.object({ sessionId: z.string() }),
    errors: ["cycle", "notFound", "limit", "invalidDefinition", "folderMissing", "notGitRepository", "gitFailed"],
  },
  "run/get": {
    summary:
      "Get a session's latest run, or null if none has begun. To follow a run, call this after each event of the session.",
    params: OfSession,
    result: z.object({ run: RunReport.nullable() }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const runEvents = {
  "run.started": z
    .object({ turnId: z.string(), kind: DefinitionKind, name: z.string(), input: z.string(), plan: Plan })
    .describe("A definition began to run. The run ends when the turn `turnId` does."),
  "run.resumed": z
    .object({ turnId: z.string() })
    .describe("The latest run was resumed, with the nodes that had not finished."),
  "run.nodeStarted": z
    .object({ nodeId: z.string(), taskId: z.string() })
    .describe("A node started. This is logged once for each round."),
  "run.nodeEnded": z.object({ nodeId: z.string(), output: z.string() }).describe("A node's task has completed."),
};
