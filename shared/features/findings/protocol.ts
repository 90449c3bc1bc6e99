import * as z from "zod";
import { Id, Nothing, type MethodTable } from "../../protocol/spec";

export const Finding = z
  .object({
    findingId: z.string(),
    path: z.string().describe("The path is relative to the review's `root`."),
    side: z.enum(["before", "after"]).describe("This is `before` only for a file that the change deletes."),
    startLine: z.number(),
    endLine: z.number(),
    severity: z.enum(["high", "medium", "low"]),
    title: z.string(),
    text: z.string(),
    quote: z.string().describe("The lines as they were reviewed."),
    before: z.string().nullable().describe("A content id for `finding/read`, or null if the change adds the file."),
    after: z.string().nullable(),
  })
  .meta({ id: "Finding" });
export type Finding = z.infer<typeof Finding>;

const ReviewedChange = z.object({
  turnId: z.string(),
  taskId: z.string().describe("The reviewer's session."),
  title: z.string(),
  root: z.string().describe("The repository's folder."),
  base: z.string().describe("The git tree or commit before the change."),
  head: z.string(),
  isCheckedOut: z.boolean().describe("The working files were those of `head` when the review began."),
});

export const CodeReview = ReviewedChange.extend({ findings: z.array(Finding), isFinished: z.boolean() }).meta({
  id: "CodeReview",
});
export type CodeReview = z.infer<typeof CodeReview>;

const OfFinding = z.strictObject({ sessionId: Id, findingId: Id });

export const findingMethods = {
  "finding/read": {
    summary: "Read one side of the file that a finding is about.",
    params: z.strictObject({ sessionId: Id, contentId: Id }),
    result: z.object({ text: z.string() }),
    errors: ["notFound", "gitFailed"],
  },
  "finding/fix": {
    summary: "Ask the session's agent to fix a finding of `/review`, which closes the finding.",
    params: OfFinding,
    result: z.object({ turnId: z.string() }),
    errors: ["notFound", "readOnly"],
  },
  "finding/dismiss": {
    summary: "Close a finding without fixing it.",
    params: OfFinding,
    result: Nothing,
    errors: ["notFound"],
  },
} as const satisfies MethodTable;

export const findingEvents = {
  "codeReview.started": ReviewedChange.describe("`/review` has started a reviewer. Earlier findings are closed."),
  "finding.added": z.object({ finding: Finding }).describe("The reviewer has reported a fault."),
  "finding.closed": z.object({ findingId: z.string() }).describe("The user has had a finding fixed, or dismissed it."),
};

export const findingStateFields = {
  codeReview: CodeReview.nullable().describe("The latest `/review`, with its open findings."),
};
