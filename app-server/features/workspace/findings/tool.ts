import { randomUUID } from "node:crypto";
import { isAbsolute, join } from "node:path";
import * as z from "zod";
import { textHead } from "../../../../shared/util/truncate";
import { withLookingGit } from "../../../core/files/looking-git";
import { defineTool, ToolError } from "../../../core/tools/tool";
import { Checkout } from "../../../platform/environment/checkout";
import { displayPath } from "../../../platform/environment/paths";
import { splitLines } from "../../../platform/environment/text";

const MAX_FINDINGS = 50;
const MAX_QUOTED_CHARACTERS = 4000;

export const reportFinding = defineTool({
  name: "ReportFinding",
  description: "Report one fault. The user sees it as a comment on those lines of the diff, and can have it fixed.",
  input: z.object({
    file_path: z
      .string()
      .describe("As the diff names it. For a fault that shows elsewhere, the changed file that causes it."),
    line: z.int().min(1).describe("In the new version, or in the old one if the file is deleted."),
    end_line: z.int().min(1).optional(),
    severity: z.enum(["high", "medium", "low"]),
    title: z.string().min(1).max(200),
    text: z.string().min(1).max(1900).describe("The input that shows it, what then happens, and the fix."),
  }),
  prepare: ({ file_path, line: startLine, end_line = startLine, ...described }, context) => ({
    async run() {
      const { services, environment, state } = context;
      const parentId = state.lineage?.parentId ?? "";
      const review = (await services.log.state(parentId)).codeReview;
      if (review?.taskId !== state.sessionId) throw new ToolError("A later review has replaced this one.");
      const git = new Checkout(withLookingGit(environment), review.root);
      const name = isAbsolute(file_path) ? displayPath(review.root, file_path) : file_path.replace(/^\.\//, "");
      const changes = await git.entriesBetween(review.base, review.head);
      const change = [name, name.replace(/^[ab]\//, "")]
        .map((one) => changes.find(({ path }) => path === one))
        .find(Boolean);
      if (!change || !context.isReadable(join(review.root, change.path)))
        throw new ToolError(`${file_path} is not in the diff. Name the changed file that causes the fault.`);

      const { path, before, after } = change;
      const lines = splitLines(await git.text(["cat-file", "blob", (after ?? before)?.id ?? ""]));
      if (startLine > Math.max(1, lines.length)) throw new ToolError(`${path} has only ${lines.length} lines.`);
      const endLine = Math.max(startLine, Math.min(end_line, lines.length));
      const finding = {
        findingId: randomUUID(),
        path,
        side: after ? ("after" as const) : ("before" as const),
        startLine,
        endLine,
        ...described,
        quote: textHead(lines.slice(startLine - 1, endLine).join(""), MAX_QUOTED_CHARACTERS).trimEnd(),
        before: before?.id ?? null,
        after: after?.id ?? null,
      };
      await services.log.append(parentId, ({ codeReview }) => {
        if ((codeReview?.findings.length ?? 0) < MAX_FINDINGS) return [{ type: "finding.added", finding }];
        throw new ToolError(`${MAX_FINDINGS} findings are the limit. End with your verdict.`);
      });
      return { output: `Reported, at: ${textHead(finding.quote, 200)}` };
    },
  }),
});
