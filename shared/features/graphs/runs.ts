// A run of a definition. Whatever its kind, it is compiled to one flat graph, which is logged with its start.

import * as z from "zod";
import { AgentDefinition } from "../../protocol/agent";
import { Usage } from "../../protocol/model";
import { Id, MAX_MESSAGE_CHARACTERS, OfSession, Path, type MethodTable } from "../../protocol/spec";
import { Condition, DefinitionKind } from "./definitions";

export const PlanNode = z.object({
  id: z.string().describe("With the ids of the nodes that it is nested in before it, each followed by a slash."),
  agent: z.string().optional().describe("A key of `agents`. Without it, the node only passes its inputs on."),
  prompt: z.string().optional(),
  isChooser: z.boolean().optional().describe("Its output picks an edge, along which its inputs go on."),
});
export type PlanNode = z.infer<typeof PlanNode>;

export const PlanEdge = z.object({
  from: z.string(),
  to: z.string(),
  when: Condition.optional(),
  isFallback: z.boolean().optional().describe("Taken if no other edge from that node is."),
  loop: z
    .object({ maxRounds: z.number(), within: z.string().describe("Counts afresh when this node does.") })
    .optional(),
});
export type PlanEdge = z.infer<typeof PlanEdge>;

export const Plan = z
  .object({
    nodes: z.array(PlanNode).describe("Each after those that lead to it. The last one has the result."),
    edges: z.array(PlanEdge),
    agents: z.record(z.string(), AgentDefinition),
  })
  .meta({ id: "Plan" });
export type Plan = z.infer<typeof Plan>;

export const NodeReport = z
  .object({
    id: z.string().describe("As in the definition. What is nested in the node `a` starts with `a/`."),
    status: z.enum(["pending", "running", "waiting", "completed", "skipped", "failed", "cancelled"]),
    rounds: z.number().describe("How often it has started."),
    taskId: z.string().nullable().describe("The session of its latest round."),
    output: z.string(),
    usage: Usage.describe("Of all its rounds, and all that is nested in it."),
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
    summary: "A session's latest run, or null before it has begun. Ask again after each event of that session.",
    params: OfSession,
    result: z.object({ run: RunReport.nullable() }),
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const runEvents = {
  "run.started": z
    .object({ turnId: z.string(), kind: DefinitionKind, name: z.string(), input: z.string(), plan: Plan })
    .describe("A definition began to run. The run ends with that turn."),
  "run.resumed": z
    .object({ turnId: z.string() })
    .describe("The latest run goes on, with the nodes that did not finish."),
  "run.nodeStarted": z.object({ nodeId: z.string(), taskId: z.string() }).describe("Once for each round."),
  "run.nodeEnded": z.object({ nodeId: z.string(), output: z.string() }).describe("Its task has completed."),
};
