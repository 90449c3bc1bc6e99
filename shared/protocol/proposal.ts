import * as z from "zod";
import { Definition, DefinitionKind } from "../features/graphs/definitions";
import { confirm, Id, Path, type MethodTable } from "./spec";

export const ProposalStatus = z.enum(["pending", "applied", "rejected"]).meta({ id: "ProposalStatus" });
export type ProposalStatus = z.infer<typeof ProposalStatus>;

export const ProposedChange = z
  .object({
    path: z.string().describe("The path is absolute."),
    folder: z.string().describe("The path must stay inside this folder, even after links are resolved."),
    baseVersion: z.string().nullable().describe("The hash of `before`."),
    before: z.string().nullable(),
    after: z.string().nullable(),
  })
  .meta({ id: "ProposedChange" });
export type ProposedChange = z.infer<typeof ProposedChange>;

export const Proposal = z
  .object({
    proposalId: z.string(),
    kind: z.enum(["memory", "definition", "lesson"]),
    title: z.string(),
    explanation: z.string(),
    project: z.string(),
    changes: z.array(ProposedChange),
    definition: Definition.optional().describe("The definition as it would be saved."),
    deletes: z
      .object({ kind: DefinitionKind, name: z.string() })
      .optional()
      .describe("The definition that would be deleted. If `definition` is set too, this one is renamed to it."),
    differences: z
      .array(z.string())
      .optional()
      .describe("For a definition, there is one line for each node, edge or field that differs."),
    source: z.object({
      sessionId: z.string().describe("The session where this was learned."),
      messageId: z.string().nullable(),
      filedBy: z.string().describe("The session whose model proposed it."),
    }),
    problems: z.array(z.string()).describe("A proposal that has problems cannot be applied."),
    status: ProposalStatus,
    filedAt: z.number(),
  })
  .meta({ id: "Proposal" });
export type Proposal = z.infer<typeof Proposal>;

const OfProposal = z.strictObject({
  proposalId: Id,
  confirm: confirm.describe("This is not needed, because naming the proposal is the confirmation."),
});
const ProposalResult = z.object({ proposal: Proposal });
const errors = ["notFound", "alreadyResolved"] as const;

export const proposalMethods = {
  "proposal/list": {
    summary: "List proposals of all kinds, latest first. `problems` also reports a target file that has changed since.",
    params: z.strictObject({
      cwd: Path.optional().describe("List only the proposals of this folder's project."),
      statuses: z
        .array(ProposalStatus)
        .min(1)
        .optional()
        .describe("List only proposals with these statuses. Default: `pending`."),
    }),
    result: z.object({ items: z.array(Proposal) }),
    errors: [],
  },
  "proposal/get": { summary: "Get one proposal.", params: OfProposal, result: ProposalResult, errors: ["notFound"] },
  "proposal/apply": {
    summary:
      "Write a proposal's changes, all or nothing. This is refused if it has problems, or if a target file has changed.",
    params: OfProposal,
    result: ProposalResult,
    errors: [...errors, "conflict"],
  },
  "proposal/reject": {
    summary: "Reject a proposal. No file is written.",
    params: OfProposal,
    result: ProposalResult,
    errors,
  },
  "proposal/undo": {
    summary:
      "Undo an apply or a reject, which makes the proposal pending again. This is refused if a target file has changed since.",
    params: OfProposal,
    result: ProposalResult,
    errors: [...errors, "conflict"],
  },
} as const satisfies MethodTable;
