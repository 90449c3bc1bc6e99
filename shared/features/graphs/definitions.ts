// What the Agents page edits: agents, and the routers, graphs and workflows that put them to work together.

import * as z from "zod";
import { AgentDefinition } from "../../protocol/agent";
import { confirm, Id, Nothing, Path, type MethodTable } from "../../protocol/spec";

export const MAX_NODES = 500;
export const MAX_NESTING = 5;
export const MAX_LOOP_ROUNDS = 20;

export const DefinitionKind = z.enum(["agent", "router", "graph", "workflow"]);
export type DefinitionKind = z.infer<typeof DefinitionKind>;

export const TargetRef = z
  .strictObject({
    kind: z.enum(["model", ...DefinitionKind.options]),
    name: Id,
    config: Id.optional().describe("Of a model: the provider in the settings."),
  })
  .meta({ id: "TargetRef" });
export type TargetRef = z.infer<typeof TargetRef>;

export const Condition = z
  .strictObject({ test: z.enum(["contains", "lacks", "lastLineIs", "lastLineIsNot"]), text: z.string().max(1000) })
  .describe("On the output before it, in any letter case.")
  .meta({ id: "Condition" });
export type Condition = z.infer<typeof Condition>;

const Prompt = z.string().max(20_000).optional();
const Side = z.enum(["top", "right", "bottom", "left"]).optional();
const work = { id: Id, targetRef: TargetRef.optional(), prompt: Prompt.describe("What this node is to do.") };

export const GraphNode = z.strictObject({
  ...work,
  position: z.strictObject({ x: z.number(), y: z.number() }).optional(),
});
export type GraphNode = z.infer<typeof GraphNode>;

export const GraphEdge = z.strictObject({
  from: Id,
  to: Id,
  when: Condition.optional(),
  maxRounds: z.int().min(1).max(MAX_LOOP_ROUNDS).optional().describe("Makes it a loop, which goes back this often."),
  fromSide: Side,
  toSide: Side,
});
export type GraphEdge = z.infer<typeof GraphEdge>;

export interface WorkflowStep extends Omit<GraphNode, "position"> {
  type?: "run" | "sequence" | "parallel" | "condition";
  when?: Condition;
  nodes?: WorkflowStep[];
  otherwise?: WorkflowStep[];
}

export const WorkflowStep: z.ZodType<WorkflowStep> = z
  .strictObject({
    ...work,
    type: z.enum(["run", "sequence", "parallel", "condition"]).optional().describe("Default: `run`."),
    when: Condition.optional(),
    get nodes() {
      return z.array(WorkflowStep).max(MAX_NODES).optional().describe("Of a condition: the steps for when it holds.");
    },
    get otherwise() {
      return z.array(WorkflowStep).max(MAX_NODES).optional();
    },
  })
  .meta({ id: "WorkflowStep" });

const common = { name: Id, description: z.string().max(2000).optional() };

export const Router = z.strictObject({
  kind: z.literal("router"),
  ...common,
  chooser: TargetRef.optional().describe("The model that chooses. Default: the session's."),
  nodes: z.array(z.strictObject({ ...work, description: Prompt.describe("The inputs that go here.") })).max(MAX_NODES),
  default: Id.optional().describe("The route for an input that fits none. Default: the last."),
});
export type Router = z.infer<typeof Router>;

export const Graph = z.strictObject({
  kind: z.literal("graph"),
  ...common,
  nodes: z.array(GraphNode).max(MAX_NODES),
  edges: z
    .array(GraphEdge)
    .max(10 * MAX_NODES)
    .optional(),
});
export type Graph = z.infer<typeof Graph>;

export const Workflow = z.strictObject({
  kind: z.literal("workflow"),
  ...common,
  nodes: z.array(WorkflowStep).max(MAX_NODES).describe("They run one after another."),
});
export type Workflow = z.infer<typeof Workflow>;

export const SavedAgent = z.strictObject({ ...AgentDefinition.shape, kind: z.literal("agent"), name: Id });
export type SavedAgent = z.infer<typeof SavedAgent>;

export const Definition = z
  .discriminatedUnion("kind", [SavedAgent, Router, Graph, Workflow])
  .meta({ id: "Definition" });
export type Definition = z.infer<typeof Definition>;

export const DefinitionProblem = z
  .object({
    kind: z.enum(["cycle", "notFound", "limit", "invalidDefinition"]),
    message: z.string(),
    nodeId: z.string().optional(),
  })
  .meta({ id: "DefinitionProblem" });
export type DefinitionProblem = z.infer<typeof DefinitionProblem>;

export const DefinitionEntry = z
  .object({
    kind: DefinitionKind,
    name: z.string(),
    scope: z.enum(["project", "user", "builtIn"]),
    path: z.string().nullable(),
    version: z.string().nullable().describe("The fingerprint of its file."),
    definition: Definition.nullable().describe("Null if the file cannot be read."),
    problems: z.array(DefinitionProblem),
  })
  .meta({ id: "DefinitionEntry" });
export type DefinitionEntry = z.infer<typeof DefinitionEntry>;

export const Reference = z
  .object({
    kind: DefinitionKind,
    name: z.string(),
    nodeId: z.string().optional().describe("The node, step or route."),
    field: z.string().describe("`targetRef`, `chooser`, `model` or `allowedAgents`."),
  })
  .meta({ id: "Reference" });
export type Reference = z.infer<typeof Reference>;

const InProject = z.strictObject({ cwd: Path });
const Named = InProject.extend({ kind: DefinitionKind, name: Id });
const WithDefinition = InProject.extend({ definition: Definition });

export const definitionMethods = {
  "definition/list": {
    summary: "The definitions of a folder, broken ones too: the project's, the user's, then the built-in ones.",
    params: InProject,
    result: z.object({
      items: z.array(DefinitionEntry),
      configs: z.array(z.string()).describe("The providers that a model target can name."),
    }),
    errors: ["folderMissing", "invalidSettings"],
  },
  "definition/check": {
    summary: "What stands in the way of saving a draft, and what its nodes can target. Assistants can read the draft.",
    params: WithDefinition.extend({
      previousName: Id.optional().describe("The name that it is saved under."),
      isUnsaved: z.boolean().optional().describe("True shows it to assistants, and false takes that back."),
    }),
    result: z.object({
      problems: z.array(DefinitionProblem),
      targets: z.array(z.object({ targetRef: TargetRef, disabled: z.string().optional().describe("The reason.") })),
    }),
    errors: ["folderMissing"],
  },
  "definition/save": {
    summary:
      "Validate a definition and write its file. A broken file is not replaced. The error `cycle` names the path.",
    params: WithDefinition.extend({
      scope: z.enum(["project", "user"]).optional().describe("Of a new one. Default: `project`."),
      baseVersion: z.string().nullable().optional().describe("Refuse unless the file has this version. Null: is new."),
      previousName: Id.optional().describe("Renames that one, in all that refer to it too."),
    }),
    result: z.object({ entry: DefinitionEntry }),
    errors: [
      "cycle",
      "notFound",
      "limit",
      "invalidDefinition",
      "folderMissing",
      "conflict",
      "alreadyExists",
      "readOnly",
    ],
  },
  "definition/references": {
    summary: "What uses a definition, or with the kind `model` a provider. It fails if a file cannot be read.",
    params: InProject.extend({ kind: TargetRef.shape.kind, name: Id }),
    result: z.object({ items: z.array(Reference) }),
    errors: ["invalidDefinition", "folderMissing"],
  },
  "definition/delete": {
    summary: "Delete a definition's file. One that is in use is refused, with its users named, unless `force` is true.",
    params: Named.extend({ confirm, force: z.boolean().optional() }),
    result: Nothing,
    errors: ["notFound", "readOnly", "conflict", "confirmationRequired", "invalidDefinition", "folderMissing"],
  },
} as const satisfies MethodTable;

export const assistantMethods = {
  "assistant/open": {
    summary: "The active session of the Global Assistant, or with `cwd` of that project's manager. Made on demand.",
    params: z.strictObject({
      cwd: Path.optional(),
      sessionId: Id.optional().describe("Make this one active."),
      isNew: z.boolean().optional().describe("Start another, and make it active."),
    }),
    result: z.object({
      sessionId: z.string(),
      sessions: z.array(z.object({ sessionId: z.string(), title: z.string() })).describe("All that are not archived."),
    }),
    errors: ["notFound", "folderMissing"],
  },
} as const satisfies MethodTable;
