// The definitions that the Agents page edits: agents, and the routers, graphs and workflows that combine them.
// `Definition` is also a tool's input, so a model reads the descriptions in it.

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

const Warnings = z
  .array(DefinitionProblem.omit({ kind: true }))
  .describe("Likely mistakes that prevent neither saving nor running, such as a tool that does not exist.");

export const DefinitionEntry = z
  .object({
    kind: DefinitionKind,
    name: z.string(),
    scope: z.enum(["project", "user", "builtIn"]),
    path: z.string().nullable(),
    version: z.string().nullable().describe("The hash of the definition's file."),
    definition: Definition.nullable().describe("This is null if the file cannot be read."),
    problems: z.array(DefinitionProblem),
    warnings: Warnings,
  })
  .meta({ id: "DefinitionEntry" });
export type DefinitionEntry = z.infer<typeof DefinitionEntry>;

export const Reference = z
  .object({
    kind: DefinitionKind,
    name: z.string(),
    nodeId: z.string().optional().describe("The node, step or route that holds the reference."),
    field: z
      .string()
      .describe("The field that holds the reference: `targetRef`, `chooser`, `model` or `allowedAgents`."),
  })
  .meta({ id: "Reference" });
export type Reference = z.infer<typeof Reference>;

const InProject = z.strictObject({ cwd: Path });
const Named = InProject.extend({ kind: DefinitionKind, name: Id });
const WithDefinition = InProject.extend({ definition: Definition });

export const definitionMethods = {
  "definition/list": {
    summary:
      "List the definitions of a folder, invalid ones included: first the project's, then the user's, then the built-in ones.",
    params: InProject,
    result: z.object({
      items: z.array(DefinitionEntry),
      configs: z.array(z.string()).describe("The providers that a model target can name."),
    }),
    errors: ["folderMissing", "invalidSettings"],
  },
  "definition/check": {
    summary:
      "List the problems that prevent saving a draft, and the targets that its nodes can use. Assistants can read the draft.",
    params: WithDefinition.extend({
      previousName: Id.optional().describe("The name under which the definition is currently saved."),
      isUnsaved: z.boolean().optional().describe("True shows the draft to assistants, and false withdraws it."),
    }),
    result: z.object({
      problems: z.array(DefinitionProblem),
      warnings: Warnings,
      targets: z.array(
        z.object({
          targetRef: TargetRef,
          disabled: z.string().optional().describe("The reason why the target cannot be used."),
        }),
      ),
    }),
    errors: ["folderMissing"],
  },
  "definition/save": {
    summary:
      "Validate a definition and write its file. An invalid file is not overwritten. A `cycle` error names the path of the cycle.",
    params: WithDefinition.extend({
      scope: z.enum(["project", "user"]).optional().describe("Where a new definition is saved. Default: `project`."),
      baseVersion: z
        .string()
        .nullable()
        .optional()
        .describe("The save is refused unless the file has this version. Null means that the file must not exist yet."),
      previousName: Id.optional().describe("Rename the definition of this name, and update all references to it."),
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
    summary:
      "List the references to a definition, or to a provider if `kind` is `model`. It fails if a file cannot be read.",
    params: InProject.extend({ kind: TargetRef.shape.kind, name: Id }),
    result: z.object({ items: z.array(Reference) }),
    errors: ["invalidDefinition", "folderMissing"],
  },
  "definition/delete": {
    summary:
      "Delete a definition's file. If the definition is in use and `force` is not true, the error names what uses it.",
    params: Named.extend({ confirm, force: z.boolean().optional() }),
    result: Nothing,
    errors: ["notFound", "readOnly", "conflict", "confirmationRequired", "invalidDefinition", "folderMissing"],
  },
} as const satisfies MethodTable;

export const assistantMethods = {
  "assistant/open": {
    summary:
      "Get the active session of the Global Assistant, or of a project's manager if `cwd` is given. It is created if needed.",
    params: z.strictObject({
      cwd: Path.optional(),
      sessionId: Id.optional().describe("Make this session the active one."),
      isNew: z.boolean().optional().describe("Start a new session, and make it the active one."),
    }),
    result: z.object({
      sessionId: z.string(),
      sessions: z
        .array(z.object({ sessionId: z.string(), title: z.string() }))
        .describe("All of the assistant's sessions that are not archived."),
    }),
    errors: ["notFound", "folderMissing"],
  },
} as const satisfies MethodTable;
