import * as z from "zod";
import { Definition, DefinitionKind } from "../features/graphs/definitions";
import { confirm, Id, Path, type MethodTable } from "./spec";

export const ProposalStatus = z.enum(["pending", "applied", "rejected"]).meta({ id: "ProposalStatus" });
export type ProposalStatus = z.infer<typeof ProposalStatus>;

export const ProposedChange = z
  .object({
    path: z.string().describe("Absolute."),
    folder: z.string().describe("It may not leave this one, by a link either."),
    baseVersion: z.string().nullable().describe("The fingerprint of `before`."),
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
    definition: Definition.optional().describe("As it would be saved."),
    deletes: z
      .object({ kind: DefinitionKind, name: z.string() })
      .optional()
      .describe("The definition that would go. With `definition`, it is renamed to that."),
    differences: z.array(z.string()).optional().describe("Of a definition: a line for each node, edge or field."),
    source: z.object({
      sessionId: z.string().describe("Where it was learned."),
      messageId: z.string().nullable(),
      filedBy: z.string().describe("The session whose model proposed it."),
    }),
    problems: z.array(z.string()).describe("With any, it cannot be applied."),
    status: ProposalStatus,
    filedAt: z.number(),
  })
  .meta({ id: "Proposal" });
export type Proposal = z.infer<typeof Proposal>;

const OfProposal = z.strictObject({
  proposalId: Id,
  confirm: confirm.describe("Not needed: naming it is the decision."),
});
const One = z.object({ proposal: Proposal });
const errors = ["notFound", "alreadyResolved"] as const;

export const proposalMethods = {
  "proposal/list": {
    summary: "Proposals of all kinds, latest first. `problems` includes a target that has changed since.",
    params: z.strictObject({
      cwd: Path.optional().describe("Only this folder's project."),
      statuses: z.array(ProposalStatus).min(1).optional().describe("Default: `pending`."),
    }),
    result: z.object({ items: z.array(Proposal) }),
    errors: [],
  },
  "proposal/get": { summary: "One proposal.", params: OfProposal, result: One, errors: ["notFound"] },
  "proposal/apply": {
    summary: "Write a proposal's changes, all or nothing. Refused if it has problems or a target has changed.",
    params: OfProposal,
    result: One,
    errors: [...errors, "conflict"],
  },
  "proposal/reject": { summary: "Close a proposal, and write no file.", params: OfProposal, result: One, errors },
  "proposal/undo": {
    summary: "Take back an apply or a reject, after which it is pending again. Refused if a target has changed since.",
    params: OfProposal,
    result: One,
    errors: [...errors, "conflict"],
  },
} as const satisfies MethodTable;
