import { join } from "node:path";
import type { CodeReview, Finding, findingMethods } from "../../../../shared/features/findings/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import { describeRange } from "../../../../shared/state/wording";
import { shownText } from "../../../core/files/rewrite";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { queueMessage } from "../../../core/sessions/inbox";
import { newMessage } from "../../../core/sessions/post";
import { displayPath } from "../../../platform/environment/paths";

export function findingHandlers(services: Services): Pick<Handlers, keyof typeof findingMethods> {
  const { log, hosts, environment } = services;
  return {
    async "finding/read"({ sessionId, contentId }) {
      const { codeReview: review } = await log.state(sessionId);
      if (!review?.findings.some(({ before, after }) => contentId === before || contentId === after))
        throw new TillerError("notFound", "No open finding is about that file any more.");
      const bytes = await environment.git({ cwd: review.root, args: ["cat-file", "blob", contentId] });
      return { text: shownText(bytes) };
    },

    async "finding/fix"({ sessionId, findingId }) {
      let turnId = "";
      await log.append(sessionId, (state) => {
        const { review, finding } = requireFinding(state, findingId);
        const version = review.isCheckedOut ? "" : `, as in ${review.title}, which may not be checked out`;
        // The reviewer's words travel as an attachment, so that they do not take on the user's authority.
        const attachment = {
          path: displayPath(state.workDir, join(review.root, finding.path)),
          lines: describeRange(finding),
          text: `${finding.quote}\n\nThe reviewer's finding on these lines${version}: ${finding.title}\n${finding.text}`,
        };
        const message = newMessage(hosts, { text: "Fix this finding.", attachments: [attachment] });
        turnId = message.turnId;
        return [{ type: "finding.closed", findingId }, queueMessage(services, state, message)];
      });
      return { turnId };
    },

    async "finding/dismiss"({ sessionId, findingId }) {
      await log.append(sessionId, (state) => [
        { type: "finding.closed", findingId: requireFinding(state, findingId).finding.findingId },
      ]);
      return {};
    },
  };
}

function requireFinding({ codeReview: review }: SessionState, id: string): { review: CodeReview; finding: Finding } {
  const finding = review?.findings.find(({ findingId }) => findingId === id);
  if (review && finding) return { review, finding };
  throw new TillerError("notFound", "That finding is not open any more.");
}
