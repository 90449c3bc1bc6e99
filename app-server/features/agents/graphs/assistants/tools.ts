import * as z from "zod";
import { Definition, DefinitionKind, TargetRef } from "../../../../../shared/features/graphs/definitions";
import { foldersOf } from "../../../../../shared/state/session";
import { commandsOf, type Step } from "../../../../core/agent/step";
import { fileProposal } from "../../../../core/proposals/file";
import { defineTool, ToolError, type Tool } from "../../../../core/tools/tool";
import { Catalog } from "../definitions/catalog";
import { modelsOf, type Drafts } from "../definitions/methods";
import { keyOf, labelOf } from "../definitions/references";
import { changesToSave, deletionOf, deletionProblems, draftProblems, fileToDelete } from "../definitions/save";
import { problemsOf } from "../definitions/validate";
import { differencesOf, withLayoutOf } from "./differences";
import { searchManual } from "./search";

const project = z.string().optional().describe("The path of a registered project. A project's manager leaves it out.");

export function assistantTools({ services, state, agent, environment }: Step, drafts: Drafts): Tool[] {
  async function catalogOf(named: string | undefined): Promise<Catalog> {
    if (state.kind === "manager") {
      if (named && named !== state.cwd) throw new ToolError(`You manage only ${state.cwd}.`);
      return Catalog.load(services, state.cwd);
    }
    const paths = (await services.store.projects.all()).map(({ path }) => path);
    if (named && paths.includes(named)) return Catalog.load(services, named);
    throw new ToolError(
      `Name the project that the user means, and ask if they have not said. Registered: ${paths.join(", ") || "none; opening a folder adds one"}.`,
    );
  }

  return [
    defineTool({
      name: "LookUpFeature",
      description: "Search Tiller's manual, commands and protocol methods.",
      input: z.object({ query: z.string().describe("English keywords.") }),
      prepare: ({ query }) => ({
        run: async () => ({
          output: await searchManual(query, await commandsOf(agent, environment, foldersOf(state))),
        }),
      }),
    }),

    defineTool({
      name: "ReadDefinitions",
      description:
        "List a project's definitions and models, with the user's unsaved draft. With kind and name, read one whole.",
      input: z.object({ project, kind: DefinitionKind.optional(), name: z.string().optional() }),
      prepare: ({ project: named, kind, name }) => ({
        async run() {
          const catalog = await catalogOf(named);
          const unsavedDraft = drafts.get(catalog.cwd);
          if (kind && name) {
            const { definition, scope, problems: readProblems } = catalog.require({ kind, name });
            const problems = definition ? problemsOf(definition, catalog) : readProblems;
            return { output: JSON.stringify({ definition, scope, problems, unsavedDraft }) };
          }
          const definitions = catalog.entries.map((one) => ({
            kind: one.kind,
            name: one.name,
            scope: one.scope,
            description: one.definition?.description,
          }));
          return { output: JSON.stringify({ unsavedDraft, definitions, models: modelsOf(services, catalog) }) };
        },
      }),
    }),

    defineTool({
      name: "FindUses",
      description: "List what uses a definition, or with the kind `model` a model configuration.",
      input: z.object({ project, kind: TargetRef.shape.kind, name: z.string() }),
      prepare: ({ project: named, ...wanted }) => ({
        run: async () => ({ output: JSON.stringify((await catalogOf(named)).referencesTo(wanted)) }),
      }),
    }),
    defineTool({
      name: "ProposeDefinition",
      description:
        "Propose a new definition, or the whole new form of one. The user previews it, and applies it or not.",
      input: z.object({
        project,
        definition: Definition,
        previousName: z.string().optional().describe("To rename one: its name now. What uses it follows."),
        explanation: z.string().describe("For the user: what changes, and why."),
      }),
      prepare: ({ project: named, definition: given, previousName = given.name, explanation }) => ({
        async run() {
          const catalog = await catalogOf(named);
          const previous = { kind: given.kind, name: previousName };
          const saved = catalog.find(previous)?.definition ?? undefined;
          const draft = drafts.get(catalog.cwd);
          const isDrafted = draft && [previous, given].some((one) => keyOf(one) === keyOf(draft));
          const definition = withLayoutOf(isDrafted ? draft : saved, given);
          const problems = draftProblems(catalog, { definition, previousName }).map(({ message }) => message);
          const deletes = keyOf(previous) === keyOf(given) ? undefined : previous;
          const title = deletes
            ? `Rename the ${labelOf(deletes)} to ${given.name}`
            : `${saved ? "Change" : "Add"} the ${labelOf(definition)}`;
          await fileProposal(services, state, {
            kind: "definition",
            title,
            explanation,
            project: catalog.cwd,
            definition,
            deletes,
            differences: differencesOf(saved, definition),
            problems,
            changes: await changesToSave(services, catalog, { definition, previousName }),
          });
          return outcomeOf(problems);
        },
      }),
    }),

    defineTool({
      name: "ProposeDeletion",
      description: "Propose to delete a definition. The user can apply it once nothing refers to that one.",
      input: z.object({ project, kind: DefinitionKind, name: z.string(), explanation: z.string() }),
      prepare: ({ project: named, explanation, ...deletes }) => ({
        async run() {
          const catalog = await catalogOf(named);
          const changes = [await deletionOf(services, fileToDelete(catalog, deletes))];
          const problems = deletionProblems(catalog, deletes);
          await fileProposal(services, state, {
            kind: "definition",
            title: `Delete the ${labelOf(deletes)}`,
            explanation,
            project: catalog.cwd,
            deletes,
            problems,
            changes,
          });
          return outcomeOf(problems);
        },
      }),
    }),
  ];
}

function outcomeOf(problems: string[]): { status?: "error"; output: string } {
  return problems.length
    ? { status: "error", output: `The user cannot apply this. ${problems.join(" ")}` }
    : { output: "Proposed. Nothing is written until the user applies it." };
}
